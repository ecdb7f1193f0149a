#include <algorithm>

#include "base/data.h"
#include "base/error.h"
#include "base/text.h"
#include "match/node.h"

namespace brine::match {
namespace {

/// Each step may end the key, so the work grows quickly with their number.
constexpr std::size_t most_steps = 32;

constexpr std::string_view prefixes[] = {"", "E", "L", "G", "P", "I", "J", "I", "S"};

Regex checked_regex(const std::string& pattern, RegexFlags flags) {
  if (pattern.empty()) throw Error("an empty regular expression would match every minion; write '.*' to mean that");
  return Regex(pattern, flags);
}

IpNetwork checked_network(const std::string& text) {
  const auto network = IpNetwork::parse(text);
  if (!network) throw Error("'{}' is neither an IP address nor a subnet such as 10.0.0.0/24", text);
  if (network->has_host_bits()) {
    throw Error("the subnet '{}' has host bits set; did you mean '{}/{}'?", text, network->first().str(),
                network->prefix);
  }
  return *network;
}

std::string abridged(const Value& value) {
  constexpr std::size_t longest = 120;
  const std::string text = value.repr();
  return text.size() <= longest ? text : to_valid_utf8(text.substr(0, longest)) + "...";
}

}  // namespace

Term::Term(Kind kind, std::string expression, std::string delimiter)
    : kind_(kind), expression_(std::move(expression)), delimiter_(std::move(delimiter)) {
  if (kind == Kind::pcre) {
    id_regex_ = checked_regex(expression_, {});
  } else if (kind == Kind::list) {
    ids_ = sorted(split(expression_, ","));
  } else if (kind == Kind::ipcidr) {
    network_ = checked_network(expression_);
  } else if (kind != Kind::glob) {
    prepare_path();
  }
}

Term::Term(Strings ids) : kind_(Kind::list), expression_(join(ids, ",")), ids_(sorted(std::move(ids))) {}

void Term::prepare_path() {
  if (delimiter_.empty()) throw Error("the delimiter of a target cannot be empty");
  steps_ = split(expression_, delimiter_);
  if (steps_.size() < 2) {
    throw Error("'{}' has no '{}': write the {} as key{}value", expression_, delimiter_,
                reads_grains() ? "grain" : "pillar", delimiter_);
  }
  if (steps_.size() > most_steps) throw Error("'{}' has more than {} parts", expression_, most_steps);

  const bool by_regex = kind_ == Kind::grain_pcre || kind_ == Kind::pillar_pcre;
  std::optional<Error> problem;
  bool usable = false;
  for (std::size_t step = 0; step < steps_.size(); ++step) {
    const std::string text = path_between(step, steps_.size());
    Tail& tail = tails_.emplace_back(Tail{text, to_lower(text), std::nullopt});
    if (!by_regex || step == 0) continue;
    // The delimiter may stand inside the expression, as in (?:a|b), so some tails are no expression at all.
    try {
      tail.regex = checked_regex(text, {.ignore_case = true});
      usable = true;
    } catch (const Error& error) {
      if (!problem) problem = error;
    }
  }
  const bool ends_empty = steps_.back().empty();
  if (by_regex && (!usable || ends_empty)) throw Error(*problem);
}

std::string Term::path_between(std::size_t first_step, std::size_t end_step) const {
  return join({steps_.begin() + first_step, steps_.begin() + end_step}, delimiter_);
}

std::optional<Strings> Term::named_ids() const {
  if (kind_ == Kind::glob && expression_.find_first_of("*?[") == std::string::npos) return Strings{expression_};
  return kind_ == Kind::list ? std::optional(ids_) : std::nullopt;
}

std::optional<std::string> Term::grain_name() const {
  if (kind_ == Kind::ipcidr) return network_.address.v6 ? "ipv6" : "ipv4";
  return is_wildcard(0) ? std::nullopt : std::optional(steps_.front());
}

bool Term::matches(const Subject& subject) const {
  switch (kind_) {
    case Kind::glob:
      return glob_match(expression_, subject.id);
    case Kind::pcre:
      return id_regex_->match(subject.id).has_value();
    case Kind::list:
      return std::binary_search(ids_.begin(), ids_.end(), subject.id);
    case Kind::ipcidr:
      return matches_address(subject.grains);
    default:
      return matches_path(reads_grains() ? subject.grains : subject.pillar, 0);
  }
}

/// Tries each way of reading the steps from `step` on as a key and then a value.
bool Term::matches_path(const Value& data, std::size_t step) const {
  if (is_wildcard(step) && data.is_dict() && data.truthy() && matches_under_any_key(data, step + 1)) return true;
  const Value* reached = &data;
  for (; step + 1 < steps_.size(); ++step) {
    reached = traverse(*reached, steps_[step], delimiter_);
    if (!reached) return false;
    if (matches_below(*reached, step + 1)) return true;
  }
  return false;
}

/// Salt knows a "*" among the keys only with the usual delimiter.
bool Term::is_wildcard(std::size_t step) const {
  return steps_[step] == "*" && step + 1 < steps_.size() && delimiter_ == ":";
}

/// Whether what a key has led to satisfies the steps from `step` on.
bool Term::matches_below(const Value& value, std::size_t step) const {
  if (value.is_dict()) return value.truthy() && matches_dict(value, step);
  if (!value.is_sequence()) return matches_value(value, step);
  return std::ranges::any_of(value.as_list(), [&](const Value& member) {
    return (member.is_dict() && matches_dict(member, step)) || matches_value(member, step);
  });
}

bool Term::matches_dict(const Value& dict, std::size_t step) const {
  return is_wildcard(step) ? matches_under_any_key(dict, step + 1) : has_key_or_path(dict, step);
}

bool Term::has_key_or_path(const Value& dict, std::size_t step) const {
  const std::string& rest = tails_[step].text;
  return rest == "*" || dict.as_dict().contains(rest) || (delimiter_ == ":" && matches_path(dict, step));
}

/// A "*" stands for one key or for none, and not for any depth.
bool Term::matches_under_any_key(const Value& dict, std::size_t step) const {
  const auto fits = [&](const Value& value) { return matches_value(value, step); };
  return has_key_or_path(dict, step) || std::ranges::any_of(dict.as_dict(), [&](const Dict::Entry& entry) {
           if (entry.value.is_dict()) return matches_dict(entry.value, step);
           return entry.value.is_list() ? std::ranges::any_of(entry.value.as_list(), fits) : fits(entry.value);
         });
}

bool Term::matches_value(const Value& value, std::size_t step) const {
  const Tail& tail = tails_[step];
  if (kind_ == Kind::grain_pcre || kind_ == Kind::pillar_pcre) return tail.regex && tail.regex->match(value.str());
  const std::string text = to_lower(value.str());
  return kind_ == Kind::pillar_exact ? text == tail.lower_case : glob_match(tail.lower_case, text);
}

bool Term::matches_address(const Value& grains) const {
  const Strings addresses = to_strings(grains[*grain_name()]);
  return std::any_of(addresses.begin(), addresses.end(), [&](const std::string& text) {
    const auto address = IpAddress::parse(text);
    return address && network_.contains(*address);
  });
}

std::string Term::compared_with(const Subject& subject) const {
  if (kind_ == Kind::ipcidr) {
    const std::string grain = *grain_name();
    return fmt::format("grain {} is {}", grain, abridged(subject.grains[grain]));
  }
  if (steps_.empty()) return fmt::format("id is '{}'", subject.id);
  const std::string_view source = reads_grains() ? "grain" : "pillar";
  for (std::size_t end = steps_.size() - 1; end > 0; --end) {
    const std::string key = path_between(0, end);
    if (const Value* value = traverse(reads_grains() ? subject.grains : subject.pillar, key, delimiter_)) {
      return fmt::format("{} {} is {}", source, key, abridged(*value));
    }
  }
  return fmt::format("there is no {} {}", source, steps_.front());
}

std::string Term::word() const {
  if (kind_ == Kind::glob) return expression_;
  const bool own_delimiter = !steps_.empty() && delimiter_ != ":";
  return fmt::format("{}{}@{}", prefixes[static_cast<int>(kind_)], own_delimiter ? delimiter_ : "", expression_);
}

}  // namespace brine::match
