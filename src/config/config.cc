#include "config/config.h"

#include <algorithm>

#include "base/data.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "config/as_written.h"
#include "config/identity.h"
#include "config/review.h"
#include "config/settings.h"
#include "config/unsupported.h"
#include "formats/yaml.h"
#include "os/accounts.h"
#include "os/files.h"
#include "os/network.h"
#include "os/path.h"
#include "os/process.h"

namespace brine::config {
namespace {

constexpr int deepest_include = 16;

std::string role_name(Role role) { return role == Role::master ? "master" : "minion"; }

std::span<const Setting> own_settings(Role role) {
  return role == Role::master ? master_settings() : minion_settings();
}

bool is_known(Role role, std::string_view name) {
  return find_setting(role, name) || std::ranges::count(settings_without_default, name) > 0 || name.starts_with("__");
}

Dict defaults(Role role) {
  Dict values;
  // One document for each table: starting the YAML parser costs more than reading a value.
  for (const auto table : {tree_settings(), own_settings(role)}) {
    std::string document;
    for (const Setting& setting : table) document.append("- ").append(setting.fallback).append("\n");
    const Value fallbacks = formats::parse_yaml(document);
    for (std::size_t row = 0; row < table.size(); ++row) values.set(table[row].name, fallbacks.as_list().at(row));
  }
  return values;
}

Dict read_settings(const std::string& path) {
  const Value document = formats::parse_yaml_file(os::read_file(path), path);
  if (document.is_none()) return {};
  if (!document.is_dict()) throw Error(document.pos(), "a configuration file must hold lines of 'name: value'");
  return document.as_dict();
}

/// As in Salt, the files of one include add up, dictionaries and lists alike. Together they then replace the settings
/// of the including file whole.
Dict read_included(const Value& patterns, const std::string& folder, int depth) {
  if (depth > deepest_include) throw Error(patterns.pos(), "configuration files include each other without end");
  Dict merged;
  for (const std::string& pattern : to_strings(patterns)) {
    const Strings paths = os::glob_paths(os::join_path(folder, pattern));
    if (paths.empty() && patterns.pos()) log::warning("{}: no file matches '{}'", to_string(patterns.pos()), pattern);
    for (const std::string& path : paths) {
      if (os::is_directory(path)) continue;
      Dict settings = read_settings(path);
      settings.update(read_included(settings.get("include"), os::dir_name(path), depth + 1));
      merge_into(merged, settings, true);
    }
  }
  return merged;
}

/// $SALT_MASTER_CONFIG and $SALT_MINION_CONFIG name another file, unless a folder was chosen.
std::string main_file_of(Role role, const std::string& folder) {
  const auto named =
      folder == default_folder() ? os::get_env("SALT_" + to_upper(role_name(role)) + "_CONFIG") : std::nullopt;
  const std::string path = named && os::is_file(*named) ? *named : os::join_path(folder, role_name(role));
  return os::normalize_path(os::join_path(os::current_directory(), path));
}

Dict read_all(Role role, const std::string& main_file) {
  const std::string folder = os::dir_name(main_file);
  Dict settings = os::status(main_file) ? read_settings(main_file) : Dict();
  const Value included = settings.get("include");
  const Value drop_ins = settings.get("default_include");
  settings.update(read_included(drop_ins.is_none() ? role_name(role) + ".d/*.conf" : drop_ins.str(), folder, 0));
  settings.update(read_included(included, folder, 0));
  return settings;
}

std::string_view describe_type(Type type) {
  constexpr std::string_view words[] = {"True or False", "a whole number", "a number",     "text",
                                        "a path",        "a list",         "a dictionary", "anything"};
  return words[static_cast<int>(type)];
}

/// It stands for a value of any type, which is checked once it has been looked up.
bool is_sdb_address(const Value& value) { return value.is_string() && value.as_string().starts_with("sdb://"); }

Value checked(const Setting& setting, const Value& value) {
  if (is_sdb_address(value) && setting.type != Type::list && setting.type != Type::map) return value;
  const auto number = value.is_string() ? parse_int(value.as_string()) : std::nullopt;
  switch (setting.type) {
    case Type::flag:
      if (value.is_bool() || value.is_int()) return value.truthy();
      break;
    case Type::integer:
    case Type::number:
      if (number) return *number;
      if (value.is_int() || (setting.type == Type::number && value.is_float())) return value;
      break;
    case Type::text:
    case Type::path:
      if (value.is_string()) return value;
      if (value.is_number() || value.is_bool()) return as_written(value);
      break;
    case Type::list:
      if (value.is_list()) return value;
      if (value.is_string()) return List{value};
      if (value.is_dict() && !value.truthy()) return List();
      break;
    case Type::map:
      if (value.is_dict()) return value;
      if (value.is_list() && !value.truthy()) return Dict();
      break;
    case Type::any:
      return value;
  }
  // Neither the value nor its line is shown where that may hold a password.
  if (setting.name == "gitfs_remotes" || setting.name.ends_with("_password") || setting.name.ends_with("_passphrase"))
    throw Error("the setting '{}' must be {}", setting.name, describe_type(setting.type));
  throw Error(value.pos(), "the setting '{}' must be {}, not {}", setting.name, describe_type(setting.type),
              value.repr());
}

void place_under_root(Dict& values, Role role) {
  const std::string root = os::normalize_path(values.get("root_dir").as_string());
  if (root == "/") return;
  for (const Setting& setting : own_settings(role)) {
    Value& path = *values.find(setting.name);
    if (setting.type != Type::path || !path.is_string() || is_sdb_address(path) ||
        os::is_within(root, path.as_string()))
      continue;
    path = os::join_path(root, lstrip(path.as_string(), "/"));
  }
}

void check_roots(Dict& values, std::string_view name) {
  Dict roots;
  for (const auto& [saltenv, folders] : values.get(name).as_dict()) {
    if (!folders.is_list() && !folders.is_string() && !folders.is_none()) {
      throw Error(folders.pos(), "each environment of '{}' must be a list of folders", name);
    }
    roots.set(saltenv.str(), to_strings(folders));
  }
  values.set(name, std::move(roots));
}

void settle_id(Dict& values, Role role) {
  if (!values.get("id").truthy()) {
    if (role == Role::minion) values.set("__detected_id", detect_minion_id(values));
    values.set("id", role == Role::minion ? values.get("__detected_id") : os::qualified_host_name() + "_master");
  }
  const std::string suffix = "." + values.get("append_domain").str();
  if (values.get("append_domain").truthy() && !values.get("id").as_string().ends_with(suffix)) {
    values.set("id", values.get("id").as_string() + suffix);
  }
}

Strings setting_names(Role role) {
  Strings names;
  for (const auto table : {tree_settings(), own_settings(role)}) {
    for (const Setting& setting : table) names.emplace_back(setting.name);
  }
  return names;
}

}  // namespace

const Setting* find_setting(Role role, std::string_view name) {
  for (const auto table : {own_settings(role), tree_settings()}) {
    for (const Setting& setting : table) {
      if (setting.name == name) return &setting;
    }
  }
  return nullptr;
}

Review review(Role role, const std::string& folder) {
  Review found;
  for (const auto& [name, value] : read_all(role, main_file_of(role, folder))) {
    if (value.is_none()) continue;
    const Setting* setting = find_setting(role, name.str());
    try {
      if (setting) {
        checked(*setting, value);
      } else {
        refuse_unenforced_restriction(role, name, value);
      }
    } catch (const Error& error) {
      (setting ? found.malformed : found.unenforced).push_back(error);
      found.remedy.set(name, {});
    }
  }
  return found;
}

Config Config::load(Role role, const std::string& folder, const Dict& overrides) {
  const std::string main_file = main_file_of(role, folder);
  Dict settings = read_all(role, main_file);
  settings.update(overrides);
  settings.update({{"config_dir", os::dir_name(main_file)}, {"conf_file", main_file}});
  return from(role, settings);
}

Config Config::from(Role role, const Dict& settings) {
  Dict values = defaults(role);
  for (const auto& [name, value] : settings) {
    const std::string key = name == Value("environment") && !settings.contains("saltenv") ? "saltenv" : name.str();
    if (const Setting* setting = find_setting(role, key)) {
      // A name with nothing after it, as when its lines are commented out, keeps the default.
      if (!value.is_none()) values.set(key, checked(*setting, value));
    } else {
      if (!value.is_none()) refuse_unenforced_restriction(role, name, value);
      values.set(name, value);
    }
  }
  place_under_root(values, role);
  check_roots(values, "file_roots");
  check_roots(values, "pillar_roots");
  settle_id(values, role);
  if (const auto user = values.get("user").is_none() ? os::find_user(os::current_uid()) : std::nullopt)
    values.set("user", user->name);
  values.set("__role", role_name(role));

  Config config;
  config.role_ = role;
  config.values_ = std::move(values);
  return config;
}

Config Config::with(const Dict& changes) const {
  Config changed = *this;
  changed.values_.edit_dict().update(changes);
  return changed;
}

std::string Config::text(SettingName name) const {
  const Value& value = get(name);
  return value.is_none() ? "" : value.str();
}

std::vector<Error> settings_without_effect(const Config& config, bool thorough) {
  const Role role = config.role();
  std::vector<Error> found;
  for (const auto& [key, value] : config.all().as_dict()) {
    if (!key.pos()) continue;  // a default, or a key of the tables
    const std::string name = key.str();
    const bool is_data_source = value["driver"].is_string() || contains({"postgres", "sqlite3", "vault"}, name);
    if (is_known(role, name) || is_module_setting(name) || is_data_source) continue;
    if (is_salt_setting(name)) {
      found.push_back(
          Error(key.pos(), "Brine's {} does not support the setting '{}'; it has no effect", role_name(role), name));
    } else if (const auto nearest = nearest_name(name, setting_names(role))) {
      found.push_back(Error(key.pos(), "'{}' is not a setting; did you mean '{}'?", name, *nearest));
    } else if (thorough) {
      found.push_back(
          Error(key.pos(), "'{}' is not a setting that Brine acts on; templates can read it with config.get", name));
    }
  }
  for (const Value& backend : to_list(config.get("fileserver_backend"))) {
    if (contains({"roots", "git", "gitfs", "minion", "minionfs"}, backend.str())) continue;
    found.push_back(Error(backend.pos(),
                          "Brine does not support the fileserver_backend '{}'; it has roots, gitfs and minionfs",
                          backend));
  }
  const Strings backends = to_strings(config.get("fileserver_backend"));
  if (config.flag("gitfs_remotes") && !contains(backends, "gitfs") && !contains(backends, "git"))
    found.push_back(Error("gitfs_remotes has no effect, because fileserver_backend does not list gitfs"));
  return found;
}

void Config::warn_about_unsupported(bool thorough) const {
  for (const Error& error : settings_without_effect(*this, thorough)) {
    log::warning("{}{}{}", to_string(error.pos()), error.pos() ? ": " : "", error.message());
  }
}

std::string default_folder() { return os::get_env("SALT_CONFIG_DIR").value_or("/etc/salt"); }

}  // namespace brine::config
