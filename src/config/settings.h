#pragma once

#include <span>
#include <string_view>

#include "config/config.h"

namespace brine::config {

enum class Type {
  flag,
  integer,
  number,
  text,
  path,  // text that lies under root_dir
  list,
  map,
  any,  // checked by the code that reads it
};

struct Setting {
  std::string_view name;
  Type type;
  std::string_view fallback;  // the default, as YAML; None is allowed as a value only where it is the default
  std::string_view doc;
};

/// What both daemons take: roots, renderers, pillar and states.
std::span<const Setting> tree_settings();
std::span<const Setting> master_settings();
std::span<const Setting> minion_settings();

/// Null unless Brine acts on the setting.
const Setting* find_setting(Role role, std::string_view name);

}  // namespace brine::config
