#pragma once

#include <vector>

#include "function/context.h"
#include "function/declaration.h"

/// Driving iptables and ip6tables. Each call throws Unavailable when the program is missing.
namespace brine::modules::iptables {

struct Place {
  std::string table = "filter";
  std::string chain{};
  std::string family = "ipv4";
};

/// The program's path, or its name while it is not installed.
std::string program_for(const std::string& family);
/// As Salt shows it: "/usr/sbin/iptables --wait -t filter -A INPUT  RULE".
std::string command_text(const Place& place, const std::string& action, const std::string& position,
                         const std::string& rule);

/// The chain as parse_saved() gives it, or None.
Value find_chain(Context& context, const Place& place);
bool has_rule(const Place& place, const std::string& rule);
/// A position that is below 0 counts from the end.
std::int64_t absolute_position(Context& context, const Place& place, std::int64_t position);

struct Edit {
  Place place;
  Strings words;  // such as -A, the chain, and the rule
};

/// Makes all of them, or throws and leaves the rules as they were.
void make_edits(Context& context, const std::vector<Edit>& edits);

/// An empty `filename` is the file that this system loads when it starts.
bool is_saved(Context& context, const std::string& family, const std::string& filename);
/// Returns Salt's words for it.
std::string save_rules(Context& context, const std::string& family, const std::string& filename);

template <class A>
Declaration<A> with_family(Declaration<A> declaration) {
  return declaration.optional("family", &Place::family, "ipv4 or ipv6.");
}

template <class A>
Declaration<A> with_table(Declaration<A> declaration) {
  return declaration.optional("table", &Place::table, "The table.");
}

inline constexpr std::string_view options_doc =
    "The options of iptables, without their dashes: protocol, dport, source, match, connstate, comment, jump and any "
    "other. "
    "A value that starts with `!` is negated.";

}  // namespace brine::modules::iptables
