#include "modules/firewall/nftables.h"

#include <algorithm>

#include "base/data.h"
#include "base/regex.h"
#include "base/text.h"
#include "modules/shared/resource.h"
#include "modules/shared/text_file.h"
#include "modules/shared/tool.h"
#include "modules/undo/hooks.h"
#include "os/files.h"

namespace brine::modules::nftables {
namespace {

constexpr const char* default_file = "/etc/nftables";

/// A semicolon or a line break would start another command.
const std::string& statement(const std::string& text) {
  static const Regex quoted_text(R"("[^"]*")");
  if (text.empty()) throw Error("Rule needs to be specified");
  if (contains(quoted_text.replace(text, ""), ";")) throw Error("'{}' may not hold a semicolon", text);
  return single_line(text, "rule");
}

/// From `nft --handle list ruleset`: the chains of each table, by "FAMILY TABLE".
Dict parse_ruleset(const std::string& text) {
  Dict tables;
  std::string table;
  std::string chain;
  for (const std::string& line : split_lines(text)) {
    const Strings words = split_words(line);
    const std::size_t mark = line.rfind(" # handle ");
    if (line.starts_with("table ") && words.size() > 2) {
      tables.set(table = words[1] + " " + words[2], Dict());
    } else if (line.starts_with("\tchain ") && words.size() > 1) {
      tables.at(table).edit_dict().set(chain = words[1], Dict{{"heading", ""}, {"rules", Dict()}});
    } else if (line == "\t}") {
      chain.clear();
    } else if (!chain.empty() && !words.empty()) {
      Dict& found = tables.at(table).edit_dict().at(chain).edit_dict();
      if (words[0] == "type") found.set("heading", strip(line));
      if (mark != std::string::npos) found.at("rules").edit_dict().set(words.back(), strip(line.substr(0, mark)));
    }
  }
  return tables;
}

struct Ruleset {
  std::optional<Dict> tables;
};

Strings listing_options() { return {"--handle", "--stateless", "--terse", "list", "ruleset"}; }

/// Without what nft adds or drops when it lists a rule.
Strings loose_words(const std::string& rule) {
  static const Regex noise(R"(["{},]|\bmeta )");
  return split_words(noise.replace(rule, " "));
}

/// How nft lists the rule: it sorts sets, names numbers and leaves out what is implied. It is tried in a network
/// namespace of its own, which ends with the process. Nothing where that cannot be done.
std::optional<std::string> as_listed(const Place& place, const std::string& rule) {
  static const Regex target(R"(\b(?:jump|goto) (\S+))");
  const auto unshare = os::which("unshare");
  if (!unshare) return std::nullopt;
  std::string commands = fmt::format("add table {}\nadd chain {}\n", place.table_words(), place.chain_words());
  for (const RegexMatch& match : target.find_all(rule))
    commands += fmt::format("add chain {} {}\n", place.table_words(), match[1]);
  os::Command command =
      tool({*unshare, "--net", "sh", "-c", R"("$0" --file - && exec "$0" "$@")", require_program("nft", "nftables")});
  extend(command.argv, listing_options());
  command.input = commands + rule_addition(place, rule, true, {});
  const Value rules = parse_ruleset(os::run(command).out).get(place.table_words())[place.chain]["rules"];
  return rules.truthy() ? std::optional(rules.as_dict().begin()->value.str()) : std::nullopt;
}

std::string ports_of(const Value& given, bool sorts) {
  Strings ports = comma_list(given);
  for (std::string& port : ports) port = replace_all(port, ":", "-");
  if (sorts) std::ranges::stable_sort(ports, std::greater(), [](const std::string& port) { return parse_int(port); });
  return join(ports, sorts ? ", " : ",");
}

}  // namespace

os::Command nft(const Strings& words) {
  os::Command command = tool({require_program("nft", "nftables")});
  extend(command.argv, words);
  return command;
}

std::string nft_family(const std::string& family) {
  if (family == "ipv4" || family == "ip4") return "ip";
  if (family == "ipv6") return "ip6";
  if (contains(split_words("ip ip6 inet arp bridge netdev"), family)) return family;
  throw Error("'{}' is not a family of nftables", family);
}

const std::string& word(const std::string& text, std::string_view what) {
  static const Regex form(R"([A-Za-z_.][\w./-]*)", {.ascii = true});
  if (text.empty()) throw Error("{} needs to be specified", what);
  if (!form.full_match(text)) throw Error("{} '{}' is not a name for nftables", what, text);
  return text;
}

std::string file_for(const std::string& chosen) {
  const std::string path = chosen.empty() ? default_file : chosen;
  return os::is_directory(path) ? path + "/salt-all-in-one.nft" : path;
}

std::string Place::table_words() const { return nft_family(family) + " " + word(table, "Table"); }
std::string Place::chain_words() const { return table_words() + " " + word(chain, "Chain"); }

std::string rule_text(const Dict& options, const std::string& family) {
  Dict rest = options;
  const auto take = [&](const std::string& names) {
    Value found;
    for (const std::string& name : split_words(names)) {
      if (found.is_none()) found = rest.get(name);
      rest.erase(name);
    }
    return found;
  };
  Strings parts;
  const auto add = [&](const std::string& before, const Value& value, const char* after = "") {
    if (!value.is_none()) parts.push_back(before + join(to_strings(value), ",") + after);
  };
  take("match comment state name");  // which Salt leaves out too, and which do not narrow a rule
  const Value protocol = take("proto protocol");
  const bool implies_protocol = std::ranges::any_of(split_words("dport sport dports sports icmp-type icmpv6-type"),
                                                    [&](const std::string& name) { return rest.contains(name); });
  add("meta iifname ", take("if"));
  add("meta oifname ", take("of"));
  if (!implies_protocol && protocol != Value("all")) add("meta l4proto ", protocol);
  add("ct state { ", take("connstate"), " }");
  add("icmp type { ", take("icmp-type"), " }");
  add("icmpv6 type { ", take("icmpv6-type"), " }");
  add("meta pkttype { ", take("pkttype"), " }");
  if (rest.erase("counter")) parts.emplace_back("counter");
  for (const char* names : {"saddr source", "daddr destination"}) {
    const Value address = take(names);
    const std::string own = nft_family(family);
    const std::string header = own == "ip" || own == "ip6" ? own : contains(address.str(), ":") ? "ip6" : "ip";
    add(fmt::format("{} {} ", header, split_words(names)[0]), address);
  }
  for (const std::string& name : split_words("dport sport dports sports")) {
    const Value ports = take(name);
    if (ports.is_none()) continue;
    if (protocol.is_none()) throw Error("'{}' needs a proto", name);
    parts.push_back(fmt::format("{} {} {{ {} }}", protocol, rstrip(name, "s"), ports_of(ports, name.ends_with('s'))));
  }
  add("", take("target jump j"));
  add("redirect to ", take("redirect-to to-port"));
  add("", take("to-source"));
  add("", take("to-destination"));
  add("reject with ", take("reject-with"));
  // Salt would leave it out, and so make a rule that matches more than was meant.
  if (!rest.empty()) throw Error(rest.begin()->key.pos(), "An nftables rule has no option '{}'", rest.begin()->key);
  return join(parts, " ");
}

Value chains_of(Context& context, const Place& place) {
  auto& tables = remembered<Ruleset>(context).tables;
  if (!tables) tables = parse_ruleset(ask_output(nft(listing_options())));
  return tables->get(place.table_words());
}

std::string policy_of(Context& context, const Place& place) {
  const std::string heading = chains_of(context, place)[word(place.chain, "Chain")]["heading"].str();
  return contains(heading, "policy ") ? std::string(rstrip(split_words(heading).back(), ";")) : "";
}

Strings handles_of(Context& context, const Place& place, const std::string& rule) {
  const Value rules = chains_of(context, place)[word(place.chain, "Chain")]["rules"];
  const auto handles_like = [&](const std::string& text) {
    Strings handles;
    for (const auto& [handle, listed] : rules.as_dict()) {
      if (loose_words(listed.str()) == loose_words(text)) handles.push_back(handle.str());
    }
    return handles;
  };
  if (!rules.truthy()) return {};
  const Strings handles = handles_like(statement(rule));
  return handles.empty() ? handles_like(as_listed(place, rule).value_or(rule)) : handles;
}

std::string chain_creation(const ChainArgs& chain) {
  if (chain.type.empty() && chain.hook.empty() && (chain.priority.empty() || chain.priority == "0"))
    return "add chain " + chain.chain_words();
  if (chain.type.empty() || chain.hook.empty() || chain.priority.empty())
    throw Error("Table_type, hook, and priority required.");
  return fmt::format("add chain {} {{ type {} hook {} priority {}; }}", chain.chain_words(), word(chain.type, "Type"),
                     statement(chain.hook), statement(chain.priority));
}

std::string policy_change(const Place& place, const std::string& policy) {
  return fmt::format("add chain {} {{ policy {}; }}", place.chain_words(), to_lower(word(policy, "Policy")));
}

std::string rule_addition(const Place& place, const std::string& rule, bool at_end,
                          std::optional<std::int64_t> position) {
  const std::string where = !at_end && position.value_or(0) != 0 ? fmt::format("position {} ", *position) : "";
  return fmt::format("{} rule {} {}{}\n", at_end ? "add" : "insert", place.chain_words(), where, statement(rule));
}

std::string rule_removal(const Place& place, const Strings& handles) {
  std::string commands;
  for (const std::string& handle : handles)
    commands += fmt::format("delete rule {} handle {}\n", place.chain_words(), handle);
  return commands;
}

std::string flushing(const Place& place) {
  return place.chain.empty() ? "flush table " + place.table_words() : "flush chain " + place.chain_words();
}

void transact(Context& context, const std::string& commands) {
  os::Command command = nft({"--file", "-"});
  command.input = commands + "\n";
  undo::changing(context, undo::nftables_tables, {}, [&] { make_change(context, command); });
}

std::string save_rules(const std::string& filename) {
  std::string text = "#! nft -f\n\n" + ask_output(nft({"list", "ruleset"}));
  rewrite_file(file_for(filename), text);
  return text;
}

}  // namespace brine::modules::nftables
