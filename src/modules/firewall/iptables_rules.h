#pragma once

#include <string>
#include <string_view>

#include "base/value.h"

/// The text of iptables rules, to and from Salt's forms. Nothing here runs a program.
namespace brine::modules::iptables {

/// From options such as `{protocol: tcp, dport: 22, jump: ACCEPT}`, in Salt's order and quoted as for a shell.
std::string rule_text(Dict options);

/// As iptables-restore reads it.
std::string restore_line(const Strings& words);

/// What iptables-save wrote, as `{table: {chain: {policy, packet count, byte count, rules, rules_comment}}}`.
Dict parse_saved(std::string_view text);
/// Its lines without the comments and counters, which change by themselves.
Strings lasting_lines(std::string_view text);

}  // namespace brine::modules::iptables
