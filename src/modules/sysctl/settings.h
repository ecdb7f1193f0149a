#pragma once

#include <string>

#include "base/value.h"

/// The lines of sysctl.conf(5).
namespace brine::modules {

/// Below /proc/sys. In a dotted name, a slash stands for a dot within a part, as in net.ipv4.conf.eth0/100.forwarding.
std::string sysctl_path(std::string name);
/// The kernel separates numbers with tabs, and people with spaces.
std::string tidy_sysctl_value(std::string_view value);

/// By name as it is written.
Dict sysctl_settings(const Strings& lines);
/// Changes the line that counts, which is the last, or adds one. Returns whether anything changed.
bool put_sysctl_setting(Strings& lines, const std::string& name, const std::string& value);

}  // namespace brine::modules
