#pragma once

#include <string>

namespace brine::os {

/// Seconds since 1970.
double unix_time();
/// Seconds on a clock that never jumps.
double monotonic_time();
void sleep_seconds(double seconds);

enum class Zone { local, utc };
/// strftime(), with Python's %f for microseconds.
std::string format_time(double time, const std::string& format, Zone zone = Zone::local);

}  // namespace brine::os
