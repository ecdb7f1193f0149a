#include "ssh/host.h"

#include "base/data.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "os/accounts.h"
#include "os/files.h"
#include "os/path.h"
#include "os/process.h"

namespace brine::ssh {
namespace {

constexpr int usual_port = 22;

/// Salt's salt-ssh compiles states where it runs, so these settings of that machine hold for its hosts.
constexpr config::SettingName inherited_settings[] = {"saltenv", "pillarenv", "pillarenv_from_saltenv",
                                                      "test",    "hash_type", "allow_undefined"};

/// Every option of a roster, with what it is when nobody sets it.
Dict default_options(const config::Config& config) {
  const bool has_usual_port = config.integer("ssh_port") == usual_port;
  return {{"host", nullptr},
          {"user", config.get("ssh_user")},
          {"port", has_usual_port ? Value() : config.get("ssh_port")},
          {"priv", config.get("ssh_priv")},
          {"priv_passwd", config.all()["ssh_priv_passwd"]},
          {"passwd", config.get("ssh_passwd")},
          {"identities_only", config.get("ssh_identities_only")},
          {"tty", false},
          {"timeout", config.get("ssh_timeout")},
          {"ssh_options", config.get("ssh_options")},
          {"ssh_config_file", nullptr},
          {"remote_port_forwards", config.all()["ssh_remote_port_forwards"]},
          {"keepalive", true},
          {"keepalive_interval", 60},
          {"keepalive_count_max", 3},
          {"sudo", config.get("ssh_sudo")},
          {"sudo_user", config.get("ssh_sudo_user")},
          {"thin_dir", nullptr},
          {"disable_wipe", false},
          {"ssh_pre_hook", nullptr},
          {"ssh_pre_flight", nullptr},
          {"ssh_pre_flight_args", nullptr},
          {"set_path", nullptr},
          {"cmd_umask", nullptr},
          {"grains", nullptr},
          {"minion_opts", nullptr}};
}

Dict options_of(const std::string& id, const Dict& entry, const config::Config& config) {
  Dict options = default_options(config);
  Dict given = config.get("roster_defaults").as_dict();
  merge_into(given, entry);
  for (const auto& [name, value] : given) {
    if (!options.contains(name.str())) {
      Error unknown("The roster's option '{}' of {} has no effect in Brine", name, id);
      log::warning("{}", unknown.suggest(name.str(), options.key_names()).message());
    } else if (!value.is_none()) {
      options.set(name, value);
    }
  }
  return options;
}

std::string text_of(const Value& value) { return value.is_none() ? "" : value.str(); }

double number_of(const Dict& options, std::string_view name) {
  const Value& value = options.get(name);
  const auto number = parse_float(value.str());
  if (!number || !(*number >= 0 && *number <= INT32_MAX))
    throw Error(value.pos(), "'{}' must be a number, not {}", name, value.repr());
  return *number;
}

std::string key_file_of(const Value& written, const config::Config& config) {
  if (written == "agent-forwarding") return "";
  if (written.truthy()) return expand_home(written.str());
  return os::is_file(default_key_file(config)) ? default_key_file(config) : "";
}

Dict minion_settings_of(const std::string& id, const Dict& options, const config::Config& config) {
  Dict settings;
  for (const config::SettingName name : inherited_settings) settings.set(name.text(), config.get(name));
  merge_into(settings, config.get("ssh_minion_opts").as_dict());
  if (const Value& own = options.get("minion_opts"); own.truthy()) merge_into(settings, own.as_dict());
  if (const Value& grains = options.get("grains"); grains.truthy())
    merge_into(settings, {{"grains", grains.as_dict()}});
  settings.set("id", id);
  return settings;
}

}  // namespace

std::string default_key_file(const config::Config& config) {
  return os::join_path(config.text("pki_dir"), "ssh/salt-ssh.rsa");
}

std::string expand_home(const std::string& path) {
  if (!path.starts_with("~/")) return path;
  if (const auto home = os::get_env("HOME")) return *home + path.substr(1);
  const auto user = os::find_user(os::current_uid());
  return user ? user->home + path.substr(1) : path;
}

Host Host::from(const std::string& id, const Dict& entry, const config::Config& config) {
  const Dict options = options_of(id, entry, config);
  const auto text = [&](std::string_view name) { return text_of(options.get(name)); };
  const auto flag = [&](std::string_view name) {
    const Value& value = options.get(name);
    return value.truthy() && !contains(Strings{"false", "no", "off", "0"}, to_lower(value.str()));
  };

  Host host;
  host.id = id;
  host.address = text("host").empty() ? id : text("host");
  host.user = text("user");
  host.port = text("port");
  host.key_file = key_file_of(options.get("priv"), config);
  host.ssh_config_file = text("ssh_config_file");
  host.password = text("passwd");
  host.key_passphrase = text("priv_passwd");
  host.identities_only = flag("identities_only");
  host.tty = flag("tty");
  host.timeout = number_of(options, "timeout");
  host.ssh_options = to_strings(options.get("ssh_options"));
  if (flag("keepalive")) {
    host.ssh_options.push_back(fmt::format("ServerAliveInterval={:.0f}", number_of(options, "keepalive_interval")));
    host.ssh_options.push_back(fmt::format("ServerAliveCountMax={:.0f}", number_of(options, "keepalive_count_max")));
  }
  host.port_forwards = comma_list(options.get("remote_port_forwards"));

  if (flag("sudo")) host.sudo_user = text("sudo_user").empty() ? "root" : text("sudo_user");
  host.thin_dir = text("thin_dir").empty() ? "" : os::normalize_path(text("thin_dir"));
  if (!host.thin_dir.empty() && !os::is_absolute(host.thin_dir))
    throw Error(options.get("thin_dir").pos(), "'thin_dir' must be an absolute path");
  host.wipe = config.flag("ssh_wipe") && !flag("disable_wipe");
  host.pre_hook = text("ssh_pre_hook");
  host.pre_flight = expand_home(text("ssh_pre_flight"));
  const Value& arguments = options.get("ssh_pre_flight_args");
  host.pre_flight_arguments = arguments.is_string() ? shell_split(arguments.as_string()) : to_strings(arguments);
  host.path = text("set_path");
  if (const Value& mask = options.get("cmd_umask"); !mask.is_none()) {
    const auto bits = parse_int(mask.str(), 8);
    if (!bits || *bits < 0 || *bits > 0777) throw Error(mask.pos(), "'cmd_umask' must be an octal mask, such as 027");
    host.umask = static_cast<unsigned>(*bits);
  }
  host.minion_settings = minion_settings_of(id, options, config);
  return host;
}

}  // namespace brine::ssh
