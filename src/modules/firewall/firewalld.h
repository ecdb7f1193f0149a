#pragma once

#include "function/context.h"
#include "os/process.h"

/// Driving firewall-cmd. Each call throws Unavailable when it is missing or its daemon does not run.
namespace brine::modules::firewalld {

/// Its output, without the last line end. Throws when it fails.
std::string read(const Strings& options);
std::string change(Context& context, const Strings& options);

/// From `--list-all` or `--list-all-zones`: `{zone: {field: [first line, more lines...]}}`.
Dict parse_zones(const std::string& listing);

/// firewalld's spelling of a forwarded port.
std::string forward_text(const std::string& source, const std::string& destination, const std::string& protocol,
                         const std::string& address);
/// From that to Salt's `{Source port, Protocol, Destination port, Destination address}`.
Dict forward_fields(const std::string& text);

}  // namespace brine::modules::firewalld
