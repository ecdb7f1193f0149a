#pragma once

#include <string_view>

#include "config/master_settings.h"
#include "config/minion_settings.h"
#include "config/tree_settings.h"

namespace brine::config {

/// Settings that are in no table, because `config.get` must not find them unless they are set: those that Brine works
/// out, and options of single modules.
inline constexpr std::string_view settings_without_default[] = {
    "conf_file", "config_dir", "__role", "__detected_id", "hosts.file", "obfuscate_templates", "systemd.scope"};

/// The name of a setting. It is made from a literal while compiling, which fails for a name that does not exist.
class SettingName {
 public:
  consteval SettingName(const char* name) : name_(name) {
    if (!is_in(tree_table) && !is_in(master_table) && !is_in(minion_table) && !is_in(settings_without_default)) {
      there_is_no_such_setting();
    }
  }
  constexpr SettingName(const Setting& setting) : name_(setting.name) {}

  constexpr std::string_view text() const { return name_; }

 private:
  /// Not constexpr, so that the compiler stops at the call and prints this name.
  static void there_is_no_such_setting() {}

  template <class Table>
  constexpr bool is_in(const Table& table) const {
    for (const auto& row : table) {
      if (name_of(row) == name_) return true;
    }
    return false;
  }
  static constexpr std::string_view name_of(const Setting& setting) { return setting.name; }
  static constexpr std::string_view name_of(std::string_view name) { return name; }

  std::string_view name_;
};

}  // namespace brine::config
