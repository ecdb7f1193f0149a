#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/value.h"
#include "config/setting_name.h"

namespace brine::config {

enum class Role { master, minion };

/// The settings of a master or a minion: the defaults of config/settings.h under what the files say. Types are
/// checked, and `root_dir` is put before the paths that it governs. Copies are cheap, and threads may share one.
class Config {
 public:
  /// Reads `folder`/master or `folder`/minion, then master.d or minion.d and `include`, then lays `overrides` on top.
  /// Throws for a bad value, and for a setting that restricts access and that Brine does not enforce.
  static Config load(Role role, const std::string& folder, const Dict& overrides = {});
  /// The same without any files.
  static Config from(Role role, const Dict& settings);

  /// A copy in which these settings have other values.
  Config with(const Dict& changes) const;

  Role role() const { return role_; }
  /// None for a setting that has no value.
  const Value& get(SettingName name) const { return values_[name.text()]; }
  /// Empty for None.
  std::string text(SettingName name) const;
  bool flag(SettingName name) const { return get(name).truthy(); }
  std::int64_t integer(SettingName name) const { return get(name).as_int(); }
  double number(SettingName name) const { return get(name).as_float(); }
  /// Every setting, the user's own keys too.
  const Value& all() const { return values_; }

  /// Logs one warning for each setting that has no effect. Keys that Salt does not know either may be data for
  /// `config.get`, so only a daemon (`thorough`) mentions them.
  void warn_about_unsupported(bool thorough) const;

 private:
  Role role_ = Role::minion;
  Value values_;
};

/// $SALT_CONFIG_DIR, or /etc/salt.
std::string default_folder();

}  // namespace brine::config
