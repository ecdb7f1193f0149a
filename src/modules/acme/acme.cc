#include <algorithm>

#include "base/text.h"
#include "function/registry.h"
#include "modules/shared/links.h"
#include "modules/shared/ownership.h"
#include "modules/shared/resource.h"
#include "modules/shared/tool.h"
#include "modules/x509/reports.h"
#include "os/clock.h"
#include "os/path.h"

/// Certificates from Let's Encrypt and its kind, through certbot.
namespace brine::modules {
namespace {

using pki::Certificate;

struct AcmeArgs {
  std::string name;
  Strings aliases;
  std::string email;
  Value webroot;
  bool test_cert = false;
  Value window;
  std::string keysize;
  std::string server;
  Value owner = "root";
  Value group = "root";
  Value mode = "0640";
  std::string certname;
  std::string preferred_challenges;
  std::string http_port;
  std::string http_address;
  std::string dns_plugin;
  std::string dns_credentials;

  const std::string& lineage() const { return certname.empty() ? name : certname; }
};

using A = AcmeArgs;

constexpr const char* live_folder = "/etc/letsencrypt/live/";

std::string file_of(const A& args, std::string_view kind) {
  if (contains(args.lineage(), "/")) throw Error("'{}' is not the name of a certificate", args.lineage());
  return fmt::format("{}{}/{}.pem", live_folder, args.lineage(), kind);
}

bool exists(const A& args) { return os::is_file(file_of(args, "cert")); }
Certificate current(const A& args) { return pki::read_certificate(os::read_file(file_of(args, "cert"))); }
std::string iso_time(double time) { return os::format_time(time, "%Y-%m-%dT%H:%M:%S"); }
bool is_forced(const A& args) { return contains(Strings{"force", "true"}, to_lower(args.window.str())); }

double renewal_time(const A& args) {
  const auto days = args.window.truthy() ? parse_int(args.window.str()) : 0;
  if (!days) throw Error("The renewal window is True, force or a number of days, not '{}'", args.window);
  return static_cast<double>(current(args).not_after - *days * pki::seconds_per_day);
}

Value has(Context&, const A& args) { return exists(args); }
Value expires(Context&, const A& args) { return iso_time(static_cast<double>(current(args).not_after)); }
Value renew_by(Context&, const A& args) { return iso_time(renewal_time(args)); }
Value needs_renewal(Context&, const A& args) { return is_forced(args) || renewal_time(args) <= os::unix_time(); }

Value info(Context&, const A& args) {
  if (!exists(args)) return Dict();
  Dict report = pki::tls_report(current(args));
  report.set("extensions", report.get("extensions").as_dict().key_names());
  return report;
}

Value certs(Context&, const NoArgs&) {
  Strings names = os::list_directory(live_folder);
  std::erase_if(names, [](const std::string& name) { return !os::is_directory(live_folder + name); });
  return names;
}

Strings domains_of(const A& args) {
  Strings domains{args.name};
  for (const std::string& alias : args.aliases) extend(domains, split(alias, ","));
  for (std::string& domain : domains) domain = to_lower(strip(strip(domain), "."));
  return domains;
}

bool lacks_a_domain(const A& args) {
  const Strings covered = pki::alternative_names(current(args));
  return std::ranges::any_of(domains_of(args), [&](const std::string& domain) { return !contains(covered, domain); });
}

Strings certbot_options(const A& args) {
  if (args.test_cert && !args.server.empty()) throw Error("Use either server or test_cert, not both");
  Strings options{"certonly", "--non-interactive", "--agree-tos", "--expand", "--cert-name=" + args.lineage()};
  const auto add = [&](const std::string& option, const std::string& value) {
    if (!value.empty()) options.push_back(fmt::format("--{}={}", option, value));
  };
  if (args.test_cert) options.emplace_back("--test-cert");
  if (args.webroot.truthy()) {
    add("authenticator", "webroot");
    if (!args.webroot.is_bool()) add("webroot-path", args.webroot.str());
  } else if (!args.dns_plugin.empty()) {
    add("authenticator", "dns-" + args.dns_plugin);
    add("dns-" + args.dns_plugin + "-credentials", args.dns_credentials);
  } else {
    add("authenticator", "standalone");
  }
  add("server", args.server);
  add("email", args.email);
  if (!args.keysize.empty() && !exists(args)) add("key-type", "rsa");  // certbot 2 would make an EC key instead
  add("rsa-key-size", args.keysize);
  add("preferred-challenges", args.preferred_challenges);
  add("http-01-port", args.http_port);
  add("http-01-address", args.http_address);
  for (const std::string& domain : domains_of(args)) add("domains", domain);
  return options;
}

Ownership key_ownership(const A& args) { return {args.owner, args.group, parse_mode(args.mode)}; }

/// Returns Salt's comment, and whether there is a new certificate.
std::pair<std::string, bool> obtain(Context& context, const A& args) {
  const std::string before = exists(args) ? current(args).der : "";
  os::Command command =
      tool({os::which("letsencrypt") && !os::which("certbot") ? "letsencrypt" : require_program("certbot", "certbot")});
  extend(command.argv, certbot_options(args));
  if (!before.empty() && needs_renewal(context, args).truthy()) command.argv.emplace_back("--force-renewal");
  key_ownership(args).resolve(context);  // an authority issues only so many certificates a week
  const os::CommandResult result = attempt_change(context, command);
  if (result.status != 0 || !exists(args))
    throw Error("Certificate {} renewal failed with:\n{}", args.name, complaint_of(result));
  key_ownership(args).apply(context, followed_place(file_of(args, "privkey")));
  if (current(args).der == before) return {fmt::format("Certificate {} unchanged", file_of(args, "cert")), false};
  return {fmt::format("Certificate {} {}", args.lineage(), before.empty() ? "obtained" : "renewed"), true};
}

Value cert(Context& context, const A& args) {
  const auto [comment, is_new] = obtain(context, args);
  return Dict{{"comment", comment},
              {"not_after", expires(context, args)},
              {"changes", Dict()},
              {"result", is_new ? Value(true) : Value()}};
}

Dict changes_between(const Value& before, const Value& after) {
  Dict changes;
  for (const auto& [side, own, other] : {std::tuple{"old", before, after}, {"new", after, before}}) {
    Dict differing;
    for (const auto& [field, value] : own.as_dict()) {
      if (other[field.str()] != value) differing.set(field, value);
    }
    if (!differing.empty()) changes.set(side, differing);
  }
  return changes;
}

Plan cert_state(Context& context, const A& args) {
  certbot_options(args);  // bad arguments fail a dry run too
  if (exists(args) && !needs_renewal(context, args).truthy() && !lacks_a_domain(args)) {
    return Plan::nothing(fmt::format("Certificate {} exists and does not need renewal.", args.lineage()));
  }
  return Plan::of(
      fmt::format("Certificate {} would have been {}.", args.lineage(), exists(args) ? "renewed" : "obtained"), {},
      {.forecast = Dict{{"old", "current certificate"}, {"new", "new certificate"}},
       .apply = [&context, &args](Outcome& outcome) {
         const Value before = info(context, args);
         const auto [comment, is_new] = obtain(context, args);
         outcome.result = is_new;
         outcome.comment = comment;
         outcome.changes = changes_between(before, info(context, args));
       }});
}

constexpr std::string_view window_doc = "Renew so many days before it expires; True or `force` renews in any case.";

Declaration<A> named(Declaration<A> declaration) {
  return declaration.required("name", &A::name, "The certificate's name.");
}

Declaration<A> with_order(Declaration<A> declaration) {
  return declaration.required("name", &A::name, "The domain.")
      .optional("aliases", &A::aliases, "More domains.")
      .optional("email", &A::email, "The address of the account.")
      .optional("webroot", &A::webroot, "The folder that a web server serves, or True for that of certbot's settings.")
      .optional("test_cert", &A::test_cert, "Ask the staging server.")
      .optional("renew", &A::window, window_doc)
      .optional("keysize", &A::keysize, "The size of an RSA key.")
      .optional("server", &A::server, "The address of the authority's directory.")
      .optional("owner", &A::owner, "The owner of a new private key.")
      .optional("group", &A::group, "Its group.")
      .optional("mode", &A::mode, "Its permissions.")
      .optional("certname", &A::certname, "The name to keep it under. Default: the domain.")
      .optional("preferred_challenges", &A::preferred_challenges, "Such as http or dns, between commas.")
      .unsupported({"tls_sni_01_port", "tls_sni_01_address"})
      .optional("http_01_port", &A::http_port, "The port on which certbot answers the challenge.")
      .optional("http_01_address", &A::http_address, "Its address.")
      .optional("dns_plugin", &A::dns_plugin, "A DNS plugin of certbot, such as cloudflare.")
      .optional("dns_plugin_credentials", &A::dns_credentials, "The file of its credentials.");
}

}  // namespace

void declare_acme(Module& module) {
  with_order(module.function("acme.cert", &cert, "Obtain or renew a certificate."))
      .example("salt web acme.cert example.com email=ops@example.com");
  module.function("acme.certs", &certs, "Return the names of the certificates.");
  named(module.function("acme.has", &has, "Return whether a certificate exists."));
  named(module.function("acme.info", &info, "Describe a certificate."));
  named(module.function("acme.expires", &expires, "Return when a certificate expires."));
  named(module.function("acme.renew_by", &renew_by, "Return when a certificate is due."))
      .optional("window", &A::window, "Days before it expires.");
  named(module.function("acme.needs_renewal", &needs_renewal, "Return whether a certificate is due."))
      .optional("window", &A::window, window_doc);
  with_order(module.state("acme.cert", &cert_state, "Have a certificate, and renew it in time."))
      .example("example.com:\n  acme.cert:\n    - email: ops@example.com\n    - webroot: /srv/www\n    - renew: 14");
}

}  // namespace brine::modules
