#include "config/unsupported.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace brine::config {
namespace {

// Patterns, separated by spaces. A row in the tables comes first, so these may cover supported names too.
constexpr std::string_view salt_settings =
    "acceptance_wait_* archive_jobs auth_* autoload_dynamic_modules autoreject_file autosign_* backup_mode beacons* "
    "cache cache_* clean_dynamic_modules cli_summary client_acl* cluster_* cmd_safe con_cache cython_enable "
    "decrypt_pillar* detect_remote_minions disable_* disabled_requisites discovery django_auth_* eauth_* enable_* "
    "engines event_* ext_job_cache extension_modules external_auth extmod_* features file_buffer_size file_recv* "
    "fileserver_* fips_mode git_pillar_* gitfs_* global_state_conditions gpg_* grains_* hgfs_* http_* id_function "
    "ipc_* ipv6 job_cache* keep_jobs* key_* keysize log_* loop_interval maintenance_* master_* max_event_size "
    "max_minions max_open_files memcache_* mine_* minion_* minionfs_* module_dirs module_executors modules_max_memory "
    "multiprocessing netapi_* on_demand_ext_pillar open_mode order_masters outputter_dirs pass_* peer peer_run "
    "permissive_* pillar_* ping_* presence_events process_count_max providers proxy_* pub_* publish_* publisher_acl* "
    "random_* range_server reactor* recon_* rejected_retry render_dirs renderer_* request_* rest_* restart_on_error "
    "retry_dns* return return_* returner_dirs roots_update_interval runner_* s3fs_* schedule* show_jid show_timeout "
    "sign_pub_messages snapper_* source_* ssh_* ssl start_event_grains startup_states state_* states_dirs sudo_* "
    "svnfs_* syndic_* tcp_* thorium* token_expire* transport unique_jid use_superseded user utils_dirs verify_* "
    "whitelist_modules winrepo_* worker_* zmq_*";

// These restrict whenever they are set.
constexpr std::string_view restrictions =
    "always_verify_signature autoreject_file client_acl_blacklist cmd_blacklist_glob cmd_whitelist_glob "
    "disable_modules eauth_acl_module "
    "drop_messages_signature_fail fips_mode global_state_conditions key_pass master_finger max_minions mine_get "
    "module_executors publisher_acl_blacklist renderer_blacklist renderer_whitelist request_server_ttl "
    "require_minion_sign_messages sign_pub_messages source_interface_name ssl sudo_user "
    "verify_master_pubkey_sign whitelist_modules";

// These restrict when they are turned off.
constexpr std::string_view permissions = "allow_minion_key_revoke";

constexpr std::string_view module_settings =
    "highstate highstate.* *.highstate *.highstate.* out.table.* *.pgjsonb *.pgjsonb.* *rawfile_json *rawfile_json.* "
    "smtp smtp.* *.smtp *.smtp.* syslog syslog.* *.syslog *.syslog.* "
    "ca.cert_base_path ca_bundle docker-registries *-docker-registries docker.url docker.version features "
    "http_connect_timeout http_max_body http_request_timeout iptables.save_filters "
    "pkg.share_transactions verify_ssl x509_signing_policies";

bool is_listed(std::string_view patterns, std::string_view name) {
  const Strings listed = split_words(patterns);
  return std::any_of(listed.begin(), listed.end(), [&](const auto& pattern) { return glob_match(pattern, name); });
}

}  // namespace

bool is_salt_setting(std::string_view name) {
  return is_listed(salt_settings, name) || is_listed(restrictions, name) || is_listed(permissions, name);
}

bool is_module_setting(std::string_view name) { return is_listed(module_settings, name); }

void refuse_unenforced_restriction(Role role, const Value& name, const Value& value) {
  const std::string text = name.str();
  if (text == "module_executors" && value == Value(List{"direct_call"})) return;  // Salt's default
  if (is_listed(value.truthy() ? restrictions : permissions, text)) {
    throw Error(name.pos(), "'{}' restricts access, and Brine's {} does not enforce it. Remove it to run without", text,
                role == Role::master ? "master" : "minion");
  }
}

}  // namespace brine::config
