#pragma once

#include <optional>

#include "function/context.h"
#include "function/declaration.h"
#include "os/process.h"

/// Driving nft. Each call that needs it throws Unavailable when it is missing.
namespace brine::modules::nftables {

os::Command nft(const Strings& words);
/// nft's name for a family, such as ip for ipv4.
std::string nft_family(const std::string& family);
/// Returns `text`, and throws unless it is one name. `what` names it in the error.
const std::string& word(const std::string& text, std::string_view what);

struct Place {
  std::string table = "filter";
  std::string chain{};
  std::string family = "ipv4";

  // As nft writes them: "ip filter" and "ip filter input". They throw for a name that is not one word.
  std::string table_words() const;
  std::string chain_words() const;
};

struct ChainArgs : Place {
  std::string type;
  std::string hook;
  std::string priority;
};

/// From options such as `{proto: tcp, dport: 22, jump: accept}`. Throws for one that it cannot express.
std::string rule_text(const Dict& options, const std::string& family);

/// By name, each `{heading: "type filter hook ...", rules: {handle: text}}`. None when the table does not exist.
Value chains_of(Context& context, const Place& place);
/// Empty unless it is a base chain.
std::string policy_of(Context& context, const Place& place);
/// Of the rules in the chain that mean the same as `rule`.
Strings handles_of(Context& context, const Place& place, const std::string& rule);

// The commands for a change.
std::string chain_creation(const ChainArgs& chain);
std::string policy_change(const Place& place, const std::string& policy);
std::string rule_addition(const Place& place, const std::string& rule, bool at_end,
                          std::optional<std::int64_t> position);
std::string rule_removal(const Place& place, const Strings& handles);
std::string flushing(const Place& place);

/// Runs commands as one transaction: all of them take effect, or none.
void transact(Context& context, const std::string& commands);
/// Where the rules are saved, when a state or a function has `chosen` this or nothing.
std::string file_for(const std::string& chosen);
/// Returns what was written.
std::string save_rules(const std::string& filename);

template <class A>
Declaration<A> with_family(Declaration<A> declaration) {
  return declaration.optional("family", &Place::family, "ipv4, ipv6, inet, arp, bridge or netdev.");
}

template <class A>
Declaration<A> with_hook(Declaration<A> declaration) {
  return declaration.optional("table_type", &ChainArgs::type, "For a base chain: filter, nat or route.")
      .optional("hook", &ChainArgs::hook, "Its hook, such as input.")
      .optional("priority", &ChainArgs::priority, "Its priority.");
}

inline constexpr std::string_view options_doc =
    "if, of, proto, connstate, icmp-type, icmpv6-type, pkttype, counter, source, destination, dport, sport, dports, "
    "sports, "
    "jump, redirect-to, to-source, to-destination and reject-with.";

}  // namespace brine::modules::nftables
