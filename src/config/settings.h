#pragma once

#include <span>
#include <string_view>

#include "config/config.h"
#include "config/setting_tables.h"

namespace brine::config {

inline std::span<const Setting> tree_settings() { return tree_table; }
inline std::span<const Setting> master_settings() { return master_table; }
inline std::span<const Setting> minion_settings() { return minion_table; }

/// Null unless Brine acts on the setting.
const Setting* find_setting(Role role, std::string_view name);

}  // namespace brine::config
