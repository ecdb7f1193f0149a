#include "api/site.h"

#include "api/http.h"
#include "api/lowstate.h"
#include "base/data.h"
#include "base/log.h"
#include "base/text.h"
#include "messages/fields.h"

namespace brine::api {
namespace {

/// Each thread may hold a connection to the master, and there are two sets of them for each site.
constexpr std::int64_t max_threads = 200;

/// The settings of one site, each of which is taken once.
class Section {
 public:
  Section(std::string_view name, const Value& settings) : name_(name), fields_(settings) {}

  Value take(std::string_view key) { return fields_.take(key); }
  std::string text(std::string_view key, std::string fallback = "") {
    return fields_.take_text(key, std::move(fallback));
  }

  /// The text "False" must not turn a protection off.
  bool flag(std::string_view key, bool fallback) {
    const Value value = take(key);
    if (!value.is_none() && !value.is_bool() && !value.is_int()) refuse(key, value, "True or False");
    return value.is_none() ? fallback : value.truthy();
  }

  std::int64_t number(std::string_view key, std::optional<std::int64_t> fallback, std::int64_t most = INT32_MAX) {
    const Value value = take(key);
    const auto number = value.is_none() ? fallback : parse_int(value.str());
    if (!number || *number < 1 || *number > most) refuse(key, value, fmt::format("a number from 1 to {}", most));
    return *number;
  }

  [[noreturn]] void refuse(std::string_view key, const Value& value, std::string_view wanted) const {
    throw Error(value.pos(), "'{}' of {} must be {}", key, name_, wanted);
  }

  void warn_of_the_rest() {
    // These tune Python's servers, or ask for what is always done.
    for (const char* key :
         {"collect_stats", "debug", "expire_responses", "num_processes", "session_store", "websockets"})
      take(key);
    for (const auto& [key, value] : fields_.take_rest())
      log::warning("Brine's salt-api does not support '{}' of {}; it has no effect", key, name_);
  }

 private:
  std::string_view name_;
  FieldReader fields_;
};

std::optional<TlsSettings> read_tls(Section& section) {
  TlsSettings tls{section.text("ssl_crt"), section.text("ssl_key"), section.text("ssl_chain"),
                  section.text("ssl_ca_certs")};
  tls.allowed_names = to_strings(section.take("ssl_allowed_cn"));
  const Value demand = section.take("ssl_cert_reqs");
  if (demand == "CERT_REQUIRED") {
    tls.client_certificate = TlsSettings::ClientCertificate::required;
  } else if (demand == "CERT_OPTIONAL") {
    tls.client_certificate = TlsSettings::ClientCertificate::optional;
  } else if (!demand.is_none() && demand != "CERT_NONE") {
    section.refuse("ssl_cert_reqs", demand, "CERT_NONE, CERT_OPTIONAL or CERT_REQUIRED");
  }
  const bool asks_for_certificates = tls.client_certificate != TlsSettings::ClientCertificate::none;
  if (!tls.allowed_names.empty() && !asks_for_certificates)
    section.refuse("ssl_cert_reqs", demand, "set for ssl_allowed_cn");
  if (section.flag("disable_ssl", false)) {
    if (asks_for_certificates) section.refuse("ssl_cert_reqs", demand, "CERT_NONE under disable_ssl");
    return std::nullopt;
  }
  if (asks_for_certificates && tls.authorities_file.empty())
    section.refuse("ssl_ca_certs", demand, "set for ssl_cert_reqs");
  if (tls.certificate_file.empty()) section.refuse("ssl_crt", {}, "set, unless disable_ssl is True");
  if (tls.key_file.empty()) tls.key_file = tls.certificate_file;
  return tls;
}

Dict read_api_acl(Section& section) {
  const Value acl = section.take("api_acl");
  if (!acl.truthy()) return {};
  if (!acl["users"].is_dict() || !acl["users"].truthy() || acl.as_dict().size() > 1)
    section.refuse("api_acl", acl, "`users`, which gives each user a list of addresses");
  Dict users;
  for (const auto& [user, addresses] : acl["users"].as_dict()) users.set(user.str(), comma_list(addresses));
  return users;
}

Site read_site(std::string_view name, const Value& settings) {
  Section section(name, settings);
  Site site{.is_tornado = name == "rest_tornado"};
  site.host = section.text(site.is_tornado ? "address" : "host", "0.0.0.0");
  site.port = static_cast<int>(section.number("port", std::nullopt, UINT16_MAX));
  site.backlog = static_cast<int>(section.number(site.is_tornado ? "backlog" : "queue_size", 1024));
  site.tls = read_tls(section);
  site.threads = std::min(section.number("thread_pool", 100), max_threads);
  site.max_body_size = section.number("max_request_body_size", 1 << 20, 128 << 20);
  site.access_log = section.text("log_access_file");

  site.prefix = path_segments(section.text("root_prefix"));
  site.hook_path = path_segments(section.text("webhook_url", "/hook"));
  site.app_path = path_segments(section.text("app_path", "/app"));
  site.static_path = path_segments(section.text("static_path", "/static"));
  site.app_file = section.text("app");
  site.static_folder = section.text("static");
  site.favicon_file = section.text("favicon");

  site.has_sessions = section.flag("enable_sessions", true);
  site.hooks_need_login = !section.flag("webhook_disable_auth", false);
  site.stats_need_login = !section.flag("stats_disable_auth", false);
  site.addresses_of_users = read_api_acl(section);
  site.allowed_addresses = comma_list(section.take("authorized_ips"));
  site.cors_origins = to_strings(section.take("cors_origin"));
  section.warn_of_the_rest();
  return site;
}

}  // namespace

std::vector<Site> read_sites(const config::Config& config) {
  std::vector<Site> sites;
  for (const auto name : std::initializer_list<config::SettingName>{"rest_cherrypy", "rest_tornado"}) {
    if (config.flag(name)) sites.push_back(read_site(name.text(), config.get(name)));
  }
  if (sites.empty()) throw Error("There is nothing to serve: the master's settings need rest_cherrypy, with a port");
  if (!config.flag("netapi_enable_clients"))
    log::warning("No command will run, because netapi_enable_clients is empty");
  for (const std::string& name : to_strings(config.get("netapi_enable_clients"))) {
    if (!contains(client_names(), name)) log::warning("netapi_enable_clients lists '{}', which is no client", name);
  }
  return sites;
}

}  // namespace brine::api
