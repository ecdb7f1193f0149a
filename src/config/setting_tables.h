#pragma once

#include <span>
#include <string_view>

#include "config/master_settings.h"
#include "config/minion_settings.h"
#include "config/tree_settings.h"

namespace brine::config {

/// Settings that are in no table, because `config.get` must not find them unless they are set: those that Brine works
/// out, and options of single modules.
inline constexpr std::string_view settings_without_default[] = {
    "conf_file", "config_dir", "__role", "__detected_id", "hosts.file", "obfuscate_templates", "systemd.scope"};

constexpr bool is_setting_name(std::string_view name) {
  const std::span<const Setting> tables[] = {tree_table, master_table, minion_table};
  for (const auto table : tables) {
    for (const Setting& setting : table) {
      if (setting.name == name) return true;
    }
  }
  for (const std::string_view other : settings_without_default) {
    if (other == name) return true;
  }
  return false;
}

}  // namespace brine::config
