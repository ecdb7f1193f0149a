#include <algorithm>

#include "base/text.h"
#include "modules/firewall/iptables_rules.h"
#include "modules/firewall/nftables.h"
#include "modules/shared/packaged_tool.h"
#include "modules/undo/hooks.h"

/// A firewall is recorded as the text of each table, and a table is put back whole, in one transaction.
namespace brine::modules {
namespace {

using undo::Reversal;

Value read_nftables(Context&, const Value&) {
  Dict tables;
  std::string name;
  std::string text;
  for (const std::string& line : split_lines(ask_output(nftables::nft({"--stateless", "list", "ruleset"})))) {
    if (line.starts_with("table ")) {
      name = line.substr(0, line.find(" {"));
      text.clear();
    }
    text += line + "\n";
    if (line == "}") tables.set(name, text);
  }
  return tables;
}

void write_nftables(Context& context, const Reversal& reversal) {
  std::string commands;
  for (const std::string& table : undo::differing_entries(reversal.current, reversal.wanted)) {
    if (!reversal.current[table].is_none()) commands += fmt::format("delete {}\n", table);
    if (!reversal.wanted[table].is_none()) commands += reversal.wanted[table].as_string();
  }
  nftables::transact(context, commands);
}

std::string iptables_program(const Value& family, const char* suffix) {
  return std::string(family == Value("ipv6") ? "ip6tables" : "iptables") + suffix;
}

/// A table that lets everything pass is listed or not, depending on whether it was ever used, so it is left out.
Value read_iptables(Context&, const Value& family) {
  Dict tables;
  Strings lines;
  const auto does_nothing = [](const std::string& line) { return line.starts_with(':') && line.ends_with(" ACCEPT"); };
  for (const std::string& line :
       iptables::lasting_lines(ask_output(tool_from("iptables", {iptables_program(family, "-save")})))) {
    if (line != "COMMIT") {
      lines.push_back(line);
      continue;
    }
    if (!lines.empty() && !std::all_of(lines.begin() + 1, lines.end(), does_nothing))
      tables.set(lines.front().substr(1), join(lines, "\n"));
    lines.clear();
  }
  return tables;
}

std::string emptied(const std::string& table) {
  Strings lines;
  for (const std::string& line : split_lines(table)) {
    if (line.starts_with('*')) lines.push_back(line);
    if (line.starts_with(':') && !line.ends_with(" -")) lines.push_back(split_words(line).front() + " ACCEPT");
  }
  return join(lines, "\n");
}

void write_iptables(Context& context, const Reversal& reversal) {
  os::Command command = tool_from("iptables", {iptables_program(reversal.key, "-restore"), "--wait"});
  command.input = "";
  for (const std::string& table : undo::differing_entries(reversal.current, reversal.wanted)) {
    const Value& wanted = reversal.wanted[table];
    *command.input +=
        (wanted.is_none() ? emptied(reversal.current[table].as_string()) : wanted.as_string()) + "\nCOMMIT\n";
  }
  make_change(context, command);
}

}  // namespace

const undo::SettingKind undo::nftables_tables{"nftables", [](const Value&) { return std::string("nftables"); },
                                              &read_nftables, &write_nftables, true};
const undo::SettingKind undo::iptables_tables{"iptables",
                                              [](const Value& family) { return iptables_program(family, ""); },
                                              &read_iptables, &write_iptables, true};

}  // namespace brine::modules
