#include "base/data.h"
#include "base/digest.h"
#include "base/text.h"
#include "formats/json.h"
#include "function/registry.h"
#include "modules/docker/images.h"
#include "modules/shared/ownership.h"
#include "modules/shared/tool.h"
#include "os/files.h"

/// Signing in to registries. The `docker` program keeps the credentials, so that it and Brine agree.
namespace brine::modules {
namespace docker {
namespace {

constexpr const char* hub = "https://index.docker.io/v1/";

std::string host_of(const std::string& registry) {
  const std::string host = split(split(registry, "://").back(), "/").front();
  return host == "docker.io" || host == "registry-1.docker.io" ? "index.docker.io" : host;
}

std::string registry_of(const std::string& image) {
  const Strings parts = split(image, "/");
  const bool names_host =
      parts.size() > 1 && (parts[0].find_first_of(".:") != std::string::npos || parts[0] == "localhost");
  return names_host && host_of(parts[0]) != host_of(hub) ? parts[0] : hub;
}

Dict ask_helper(const std::string& helper, const std::string& registry) {
  os::Command command = tool({require_program("docker-credential-" + helper, "that credential helper"), "get"});
  command.input = registry;
  const os::CommandResult result = os::run(command);
  if (result.status != 0) return {};  // it has none for this registry
  const Value stored = formats::parse_json(result.out);
  if (stored["Username"] == Value("<token>")) return {{"identitytoken", stored["Secret"]}};
  return {{"username", stored["Username"]}, {"password", stored["Secret"]}};
}

Dict stored_credentials(const std::string& registry) {
  const std::string folder = os::get_env("DOCKER_CONFIG").value_or(expand_home("~/.docker"));
  const std::string text = os::read_file_if_exists(folder + "/config.json").value_or("");
  const Value config = strip(text).empty() ? Value() : formats::parse_json(text);
  const Value& own_helper = config["credHelpers"][registry];
  if (const Value& helper = own_helper.truthy() ? own_helper : config["credsStore"]; helper.truthy()) {
    if (Dict credentials = ask_helper(helper.str(), registry); !credentials.empty()) return credentials;
  }
  for (const auto& [address, entry] : entries_of(config["auths"])) {
    if (host_of(address.str()) != host_of(registry)) continue;
    if (entry["identitytoken"].truthy()) return {{"identitytoken", entry["identitytoken"]}};
    const Strings login = split(base64_decode(entry["auth"].str()).value_or(""), ":", 1);
    if (login.size() == 2) return {{"username", login[0]}, {"password", login[1]}};
  }
  return {};
}

struct LoginArgs {
  Strings registries;
};

/// From `docker-registries`, and from every key of the settings or the pillar that ends in `-docker-registries`.
Dict configured_registries(Context& context) {
  Dict registries = context.call("config.get", {{"docker-registries", Dict()}}).as_dict();
  for (const Value& source : {context.pillar(), context.config().all()}) {
    for (const auto& [key, more] : source.as_dict()) {
      if (key.str().ends_with("-docker-registries")) registries.update(more.as_dict());
    }
  }
  return registries;
}

Value for_registries(Context& context, const LoginArgs& args, bool signs_in) {
  const Dict configured = configured_registries(context);
  Dict results;
  Strings errors;
  for (const std::string& name : args.registries.empty() ? configured.key_names() : args.registries) {
    const Value& login = configured.get(name);
    if (login.is_none() || (signs_in && (login["username"].is_none() || login["password"].is_none()))) {
      errors.push_back(fmt::format("No username and password are configured for registry '{}'", name));
      continue;
    }
    os::Command command = Engine(context).client(
        signs_in ? Strings{"login", "--username=" + login["username"].str(), "--password-stdin"} : Strings{"logout"});
    if (to_lower(name) != "hub") command.argv.push_back(operand(name, "registry"));
    if (signs_in) command.input = login["password"].str();
    const os::CommandResult result = attempt_change(context, command);
    results.set(name, result.status == 0);
    if (result.status != 0) errors.push_back(complaint_of(result));
  }
  if (!errors.empty()) report_failure(context);
  return Dict{{"retcode", errors.empty() ? 0 : 1}, {"Errors", errors}, {"Results", results}};
}

Value login(Context& context, const LoginArgs& args) { return for_registries(context, args, true); }
Value logout(Context& context, const LoginArgs& args) { return for_registries(context, args, false); }

}  // namespace

os::HttpHeaders registry_credentials(const std::string& image) {
  const std::string registry = registry_of(image);
  Dict credentials = stored_credentials(registry);
  if (!credentials.empty()) credentials.set("serveraddress", registry);
  return {{"X-Registry-Auth",
           replace_all(replace_all(base64_encode(formats::write_json(credentials)), "+", "-"), "/", "_")}};
}

}  // namespace docker

void declare_docker_registries(Module& module) {
  using docker::LoginArgs;
  constexpr std::string_view doc = "Keys of the pillar or setting `docker-registries`. Default: all of them.";
  module.function("docker.login", &docker::login, "Sign in to registries.")
      .rest("registries", &LoginArgs::registries, doc);
  module.function("docker.logout", &docker::logout, "Forget the credentials for registries.")
      .rest("registries", &LoginArgs::registries, doc);
}

}  // namespace brine::modules
