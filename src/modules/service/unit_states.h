#pragma once

#include <string>

#include "function/context.h"

/// Asking systemd about a unit. A state run asks about the units of its next states in the same command, and those
/// answers hold for a second, or until the machine may have changed.
namespace brine::modules {

/// "nginx.service" for "nginx". Throws for what is not the name of one unit.
std::string unit_of(const std::string& name);
Dict parse_unit_properties(std::string_view text);

/// Id, LoadState, ActiveState and NeedDaemonReload.
Value state_of_unit(Context& context, const std::string& unit);
/// What `systemctl is-enabled` says.
std::string file_state_of_unit(Context& context, const std::string& unit);

}  // namespace brine::modules
