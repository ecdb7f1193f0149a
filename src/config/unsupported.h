#pragma once

#include <string_view>

#include "config/config.h"

/// Salt's settings that have no row in Brine's tables.
namespace brine::config {

/// Whether Salt gives the name a meaning.
bool is_salt_setting(std::string_view name);

/// Whether a module reads it for itself, with a default of its own.
bool is_module_setting(std::string_view name);

/// Throws if the setting would, with this value, forbid something in Salt that Brine would then allow.
void refuse_unenforced_restriction(Role role, const Value& name, const Value& value);

}  // namespace brine::config
