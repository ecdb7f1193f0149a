#include <unistd.h>

#include <csignal>
#include <map>

#include "base/data.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/common_flags.h"
#include "formats/msgpack.h"
#include "function/job.h"
#include "modules/config/sdb.h"
#include "modules/saltutil/over_ssh.h"
#include "ssh/guest.h"
#include "ssh/roster.h"
#include "ssh/visits.h"

namespace brine::cli {
namespace {

constexpr int no_match_status = 2;

constexpr const char* examples = R"(Examples:
  salt-ssh '*' test.ping
  salt-ssh -i --key-deploy --askpass new1 test.ping
  salt-ssh -L web1,web2 state.apply test=True
  salt-ssh 'db*' -r 'uptime')";

class SshCommand {
 public:
  SshCommand() {
    line_.section("Hosts");
    target_type("-E,--pcre", "pcre", "The target is a regular expression");
    target_type("-L,--list", "list", "The target is names, separated by commas");
    target_type("-N,--nodegroup", "nodegroup", "The target is a group of ssh_list_nodegroups");
    setting("--roster", "KIND", "roster", "flat, sshconfig or ansible");
    setting("--roster-file", "FILE", "roster_file", "The roster; `roster` beside the configuration without it");
    setting("--max-procs", "N", "ssh_max_procs", "Serve this many hosts at once; 25 without it");

    line_.section("Job");
    line_.flag("-r,--raw,--raw-shell", raw_, "Run a shell command, and not a function");
    line_.flag("-s,--static", together_, "Print all returns together, at the end");
    line_.flag("-v,--verbose", verbose_, "Name the hosts before starting");
    switch_on("-w,--wipe", "ssh_wipe", "Remove Brine's folder from each host afterwards");
    line_.flag("-W,--rand-thin-dir", errand_.random_folder, "Work in a new folder, and remove it afterwards");
    switch_on("--pre-flight", "ssh_run_pre_flight", "Run the roster's ssh_pre_flight, even if it has run before");
    line_.flag("--refresh,--refresh-cache", inert_, "Has no effect: grains and pillar are always fresh");
    line_.flag("-t,--regen-thin,--thin", inert_, "Has no effect: a host always gets the current program");
    line_.option("--extra-filerefs", "URLS", inert_text_, "Has no effect: a host fetches files as it needs them");

    line_.section("Logging in");
    setting("--user", "NAME", "ssh_user", "Log in as this user; root without it");
    setting("--priv", "FILE", "ssh_priv", "The private key");
    setting("--priv-passwd", "TEXT", "ssh_priv_passwd", "Its passphrase");
    setting("--passwd", "TEXT", "ssh_passwd", "The password. Other users can see it here; prefer --askpass");
    line_.flag("--askpass", asks_password_, "Ask for the password");
    line_.flag("--key-deploy", errand_.deploys_key, "First add the public key to the user's authorized_keys");
    switch_on("--identities-only", "ssh_identities_only", "Offer only the named key, and none of the agent's");
    switch_on("--sudo", "ssh_sudo", "Run the function under sudo");
    line_.flag("-i,--ignore-host-keys", accepts_unknown_, "Accept an unknown host key, but never a changed one");
    line_.flag("--no-host-keys", checks_no_keys_, "Neither check nor remember host keys");
    line_.option("--ssh-option", "OPTION", ssh_options_, "An option for ssh, as for its -o; may be repeated");
    setting("--remote-port-forwards", "LIST", "ssh_remote_port_forwards", "As for ssh's -R, separated by commas");
  }

  int run(const Strings& arguments) {
    const Strings words = line_.parse(arguments);
    if (words.size() < 2) line_.fail("a target and a function are needed, as in: salt-ssh '*' test.ping");
    read_errand(words);
    const config::Config config = load_settings();
    printer_.configure(config);
    const Dict entries = ssh::pick(ssh::load_roster(config), words[0], target_type_, config);
    if (entries.empty()) throw Exit{no_match_status, fmt::format("No host of the roster matches '{}'", words[0])};
    if (verbose_) printer_.print_text(fmt::format("Executing on {}\n\n", join(entries.key_names(), ", ")));

    int status = 0;
    Dict held;
    std::string outputter;
    ssh::visit_all(config, entries, errand_, [&](const ssh::Return& returned) {
      status = std::max(status, returned.retcode);
      const std::string preferred = contains(output::outputter_names(), returned.outputter) ? returned.outputter : "";
      if (!together_) return printer_.print(Dict{{returned.id, returned.value}}, preferred, returned.retcode != 0);
      held.set(returned.id, returned.value);
      if (outputter.empty() || outputter == "nested") outputter = preferred;
    });
    if (together_) {
      Dict in_order;
      for (const auto& [id, entry] : entries) in_order.set(id, held.get(id.str()));
      printer_.print(in_order, outputter);
    }
    return status;
  }

 private:
  void target_type(const char* names, const char* type, const char* help) {
    const auto choose = [this, type] {
      if (target_type_ != "glob" && target_type_ != type) line_.fail("give only one of -E, -L and -N");
      target_type_ = type;
    };
    line_.flag(names, choose, help);
  }

  void setting(const char* names, const char* placeholder, const char* name, const char* help) {
    line_.option(names, placeholder, written_settings_[name], help);
  }

  void switch_on(const char* names, const char* name, const char* help) {
    const auto set = [this, name] { settings_.set(name, true); };
    line_.flag(names, set, help);
  }

  void read_errand(const Strings& words) {
    if (raw_) {
      errand_.shell_command = join({words.begin() + 1, words.end()}, " ");
    } else {
      errand_.function = words[1];
      errand_.arguments = argument_flags_.job_arguments({words.begin() + 2, words.end()});
    }
    if (strip(errand_.shell_command + errand_.function).empty()) line_.fail("there is nothing to run");
    if (accepts_unknown_) errand_.host_keys = ssh::HostKeys::accept_unknown;
    if (checks_no_keys_) errand_.host_keys = ssh::HostKeys::unchecked;
  }

  config::Config load_settings() {
    for (const auto& [name, text] : written_settings_) {
      if (!text.empty()) settings_.set(name, text);
    }
    if (!ssh_options_.empty()) settings_.set("ssh_options", ssh_options_);
    if (asks_password_) {
      const char* typed = getpass("Password: ");
      if (typed == nullptr) os::throw_errno("read", "the password");
      settings_.set("ssh_passwd", typed);
    }
    config::Config config = modules::with_sdb_values(config_flags_.load(config::Role::master, settings_));
    if (config.flag("ssh_log_file"))
      config_flags_.start_logging(config.with({{"log_file", config.get("ssh_log_file")}}), true);
    return config;
  }

  CommandLine line_{"salt-ssh", "[options] TARGET FUNCTION [ARGUMENT...]",
                    "Run a function over ssh, on machines that have no minion.", examples};
  ConfigFlags config_flags_{line_};
  Printer printer_{line_};
  ArgumentFlags argument_flags_{line_};
  ssh::Errand errand_;
  std::string target_type_ = "glob";
  std::map<std::string, std::string> written_settings_;
  Dict settings_;
  Strings ssh_options_;
  bool raw_ = false;
  bool together_ = false;
  bool verbose_ = false;
  bool asks_password_ = false;
  bool accepts_unknown_ = false;
  bool checks_no_keys_ = false;
  bool inert_ = false;
  std::string inert_text_;
};

/// The other end of modules::run_over_ssh(), and of the master's jobs for salt-api. The master first asks which hosts
/// of the roster a target means, and then names the `hosts` that it has allowed.
int serve_orchestration() {
  constexpr auto dialect = formats::MsgpackDialect::typed;
  const Value job = formats::parse_msgpack(os::read_all(STDIN_FILENO, "standard input"), dialect);
  const auto config = modules::with_sdb_values(
      config::Config::load(config::Role::master, job["config_dir"].str(), job["settings"].as_dict()));
  const ssh::Roster roster = ssh::load_roster(config);
  Dict entries = ssh::pick(roster, job["target"], job["target_type"].str(), config);
  if (job["lists_hosts"].truthy()) {
    // `user@host` would reach any host, as anybody.
    Strings ids = entries.key_names();
    std::erase_if(ids, [&](const std::string& id) {
      return !roster.entries.contains(id) || entries.get(id) != roster.entries.get(id);
    });
    os::write_all(STDOUT_FILENO, formats::write_msgpack(ids, dialect), "standard output");
    return 0;
  }
  const Strings allowed = to_strings(job["hosts"]);
  for (const std::string& id : job["hosts"].is_none() ? Strings() : entries.key_names()) {
    if (!contains(allowed, id)) entries.erase(id);
  }
  ssh::Errand errand{.function = job["function"].str(), .arguments = job["arguments"].as_list()};
  if (job["shell_command"].truthy()) errand.shell_command = job["shell_command"].str();
  if (job["accepts_unknown_keys"].truthy()) errand.host_keys = ssh::HostKeys::accept_unknown;
  Dict returns;
  ssh::visit_all(config, entries, errand, [&](const ssh::Return& returned) {
    returns.set(returned.id, Dict{{"value", returned.value}, {"retcode", returned.retcode}});
  });
  os::write_all(STDOUT_FILENO, formats::write_msgpack(returns, dialect), "standard output");
  return 0;
}

int salt_ssh(const Strings& arguments) {
  std::signal(SIGPIPE, SIG_IGN);
  if (arguments.size() == 2 && arguments[0] == ssh::guest_flag) return ssh::serve_as_guest(arguments[1]);
  if (arguments.size() == 1 && arguments[0] == modules::handed_ssh_job_flag) return serve_orchestration();
  if (const auto status = ssh::answer_prompt(arguments)) return *status;
  return SshCommand().run(arguments);
}

}  // namespace
}  // namespace brine::cli

int main(int argc, char** argv) { return brine::cli::run_command(argc, argv, &brine::cli::salt_ssh); }
