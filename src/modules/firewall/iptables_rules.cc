#include "modules/firewall/iptables_rules.h"

#include <optional>

#include "base/data.h"
#include "base/error.h"
#include "base/text.h"
#include "modules/shared/text_file.h"
#include "modules/shared/tool.h"

namespace brine::modules::iptables {
namespace {

/// The target and its own options, which iptables knows only once it has read the target.
constexpr std::string_view target_options =
    "j jump add-set and-mark and-tos checksum-fill clamp-mss-to-pmtu clustermac ctevents ctmask del-set ecn-tcp-remove "
    "exist expevents gateway hash-init hashmode helper label local-node log-ip-options log-level log-prefix "
    "log-tcp-options log-tcp-sequence log-uid mask new nfmask nflog-group nflog-prefix nflog-range nflog-size "
    "nflog-threshold nodst notrack on-ip on-port or-mark or-tos persistent queue-balance queue-bypass queue-num random "
    "random-fully rateest-ewmalog rateest-interval rateest-name reject-with restore restore-mark save-mark selctx "
    "set-class set-dscp set-dscp-class set-mark set-mss set-tos set-xmark strip-options timeout to to-destination "
    "to-ports to-source total-nodes tproxy-mark ttl-dec ttl-inc ttl-set type ulog-cprange ulog-nlgroup ulog-prefix "
    "ulog-qthreshold xor-mark xor-tos zone dst-pfx hl-dec hl-inc hl-set hmark-dport-mask hmark-dst-prefix hmark-mod "
    "hmark-offset hmark-proto-mask hmark-rnd hmark-spi-mask hmark-sport-mask hmark-src-prefix hmark-tuple "
    "led-always-blink led-delay led-trigger-id queue-cpu-fanout src-pfx to-port addr and-mask delude honeypot or-mask "
    "prefix reset reuse set-mac shift static tarpit tname ttl";

/// The keys under which Salt reports options.
constexpr std::string_view reported_names =
    "p=protocol s=source d=destination j=jump g=goto i=in-interface o=out-interface f=fragment m=match c=set-counters "
    "sport=source_port dport=destination_port sports=source-ports dports=destination-ports";

std::string in_quotes(std::string_view text) {
  return '"' + replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\"") + '"';
}

/// One word, whatever it holds. Trees quote some texts themselves.
std::string free_text(const std::string& text) {
  const bool is_quoted = text.size() > 1 && text.starts_with('"') && text.find('"', 1) == text.size() - 1;
  return is_quoted ? text : in_quotes(text);
}

bool is_plain_word(std::string_view text) {
  return !text.empty() && text.find_first_of(" \t\"'\\") == std::string_view::npos;
}
bool is_switch(const Value& value) {
  return value.is_none() || value == Value("") || (value.is_bool() && value.truthy());
}

/// "--name value", after "! " when the value, or any of a list, starts with "!" or "not ".
std::string condition(const std::string& name, const Value& value) {
  Strings items = is_switch(value) ? Strings() : to_strings(value);
  bool is_negated = false;
  for (std::string& item : items) {
    const std::size_t mark = item.starts_with('!') ? 1 : item.starts_with("not ") ? 4 : 0;
    is_negated = is_negated || mark > 0;
    item = std::string(lstrip(std::string_view(item).substr(mark)));
  }
  const std::string operands = join(items, ",");
  return fmt::format("{}{}{}{}{}", is_negated ? "! " : "", name.size() == 1 ? "-" : "--", name,
                     operands.empty() ? "" : " ", operands);
}

class RuleBuilder {
 public:
  explicit RuleBuilder(Dict options) : options_(std::move(options)) {}

  std::string build() {
    if (auto target = take("target")) options_.set("jump", *target);
    for (const char* other : {"name", "state", "chain", "save", "table"}) options_.erase(other);
    // To the policy match, --proto means something else.
    if (options_.contains("proto") && options_.get("match") != Value("policy"))
      options_.set("protocol", *take("proto"));
    const bool has_protocol = options_.contains("protocol") || options_.contains("p");
    add("if", "i");
    add("of", "o");
    add("protocol", "p");
    add_matches();
    add("connstate", "state", "state");
    add("dport", "dport");
    add("sport", "sport");
    for (const char* ports : {"dports", "sports"}) {
      if (options_.contains(ports) && !has_protocol) throw Error("Error: protocol must be specified");
      add(ports, ports, "multiport");
    }
    if (auto comment = take("comment")) {
      need_match("comment");
      parts_.push_back("--comment " + free_text(comment->str()));
    }
    if (options_.get("set").truthy()) add("set", "match-set");
    const Strings target = take_target();
    for (const auto& [name, value] : options_) parts_.push_back(condition(name.str(), value));
    extend(parts_, target);
    return single_line(join(parts_, " "), "rule");
  }

 private:
  std::optional<Value> take(std::string_view name) {
    const Value value = options_.get(name);
    return options_.erase(name) ? std::optional(value) : std::nullopt;
  }

  void need_match(const std::string& match) {
    if (!contains(parts_, "-m " + match)) parts_.push_back("-m " + match);
  }

  void add(std::string_view option, const std::string& flag, const std::string& match = "") {
    const auto value = take(option);
    if (!value) return;
    if (is_switch(*value)) throw Error("The option '{}' of a rule has no value", option);
    if (!match.empty()) need_match(match);
    parts_.push_back(condition(flag, *value));
  }

  void add_matches() {
    for (const std::string& match : comma_list(take("match").value_or(Value()))) {
      parts_.push_back("-m " + match);
      if (contains(Strings{"pknock", "quota2", "recent"}, match)) add("name_", "name");
    }
    add("proto", "proto");
    for (const Value& set : to_list(take("match-set").value_or(Value())))
      parts_.push_back("-m set " + condition("match-set", set));
  }

  Strings take_target() {
    Strings parts;
    for (const std::string& name : split_words(target_options)) {
      const auto value = take(name);
      if (!value) continue;
      const std::string text = value->str();
      parts.push_back("--" + name + (is_switch(*value) ? "" : " " + (is_plain_word(text) ? text : free_text(text))));
    }
    return parts;
  }

  Dict options_;
  Strings parts_;
};

std::string reported_name(std::string_view flag) {
  const std::string name(lstrip(flag, "-"));
  for (const std::string& entry : split_words(reported_names)) {
    if (entry.starts_with(name + "=")) return entry.substr(name.size() + 1);
  }
  return name;
}

/// Each option has a list of its operands, one entry for each time that it occurs.
Dict parse_rule(const Strings& words) {
  Dict rule;
  const auto is_flag = [&](std::size_t at) {
    return words[at].starts_with('-') && words[at - 1] != "--comment" && words[at - 1] != "--log-prefix";
  };
  for (std::size_t at = 2; at < words.size();) {
    Strings operands;
    if (words[at] == "!" && at + 1 < words.size()) operands.push_back(words[at++]);
    const std::string name = reported_name(words[at++]);
    while (at < words.size() && words[at] != "!" && !is_flag(at)) operands.push_back(words[at++]);
    if (!rule.contains(name)) rule.set(name, List());
    rule.at(name).edit_list().emplace_back(join(operands, " "));
  }
  return rule;
}

}  // namespace

std::string rule_text(Dict options) { return RuleBuilder(std::move(options)).build(); }

std::string restore_line(const Strings& words) {
  Strings spelled;
  for (const std::string& word : words) spelled.push_back(is_plain_word(word) ? word : in_quotes(word));
  return single_line(join(spelled, " "), "rule") + "\n";
}

Dict parse_saved(std::string_view text) {
  Dict tables;
  std::string table;
  for (const std::string& line : TextLines::parse(text).lines) {
    if (line.starts_with('*')) {
      table = strip(line.substr(1));
      tables.set(table, Dict());
    } else if (const Strings words = split_words(line); line.starts_with(':') && words.size() > 1 && !table.empty()) {
      const Strings counts = split(words.size() > 2 ? strip(words[2], "[]") : "0:0", ":");
      tables.at(table).edit_dict().set(words[0].substr(1), Dict{{"policy", words[1]},
                                                                {"packet count", counts.front()},
                                                                {"byte count", counts.back()},
                                                                {"rules", List()},
                                                                {"rules_comment", Dict()}});
    } else if (line.starts_with("-A ") && words.size() > 1 && !tables.get(table)[words[1]].is_none()) {
      // iptables-save writes \' within double quotes, where a shell would keep the backslash.
      const Dict rule = parse_rule(shell_split(replace_all(line, "\\'", "'")));
      Dict& chain = tables.at(table).edit_dict().at(words[1]).edit_dict();
      chain.at("rules").edit_list().emplace_back(rule);
      if (rule.contains("comment")) chain.at("rules_comment").edit_dict().set(rule.get("comment").as_list()[0], rule);
    }
  }
  return tables;
}

Strings lasting_lines(std::string_view text) {
  Strings lines;
  for (const std::string& line : TextLines::parse(text).lines) {
    if (line.starts_with('#') || strip(line).empty()) continue;
    lines.emplace_back(strip(line.starts_with(':') ? split(line, "[").front() : line));
  }
  return lines;
}

}  // namespace brine::modules::iptables
