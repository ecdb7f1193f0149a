#include "modules/pkg/version.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace brine::modules {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
int sign_of(long number) { return static_cast<int>(number > 0) - static_cast<int>(number < 0); }

/// Removes from `text`, and returns, its first characters that pass `test`.
template <class Test>
std::string_view take_while(std::string_view& text, Test test) {
  const std::string_view taken = text.substr(0, std::find_if_not(text.begin(), text.end(), test) - text.begin());
  text.remove_prefix(taken.size());
  return taken;
}

/// Digits of any length.
int compare_numbers(std::string_view left, std::string_view right) {
  left = lstrip(left, "0");
  right = lstrip(right, "0");
  if (left.size() != right.size()) return left.size() < right.size() ? -1 : 1;
  return sign_of(left.compare(right));
}

/// A tilde sorts before the end of the text, letters after it, and other marks last.
int debian_weight(std::string_view text, std::size_t index) {
  constexpr int after_letters = 256;
  if (index >= text.size()) return 0;
  if (text[index] == '~') return -1;
  return static_cast<unsigned char>(text[index]) + (is_letter(text[index]) ? 0 : after_letters);
}

int compare_debian(std::string_view left, std::string_view right) {
  const auto is_not_digit = [](char c) { return !is_digit(c); };
  while (!left.empty() || !right.empty()) {
    const std::string_view left_text = take_while(left, is_not_digit);
    const std::string_view right_text = take_while(right, is_not_digit);
    for (std::size_t i = 0; i < std::max(left_text.size(), right_text.size()); ++i) {
      if (const int order = debian_weight(left_text, i) - debian_weight(right_text, i)) return sign_of(order);
    }
    if (const int order = compare_numbers(take_while(left, is_digit), take_while(right, is_digit))) return order;
  }
  return 0;
}

/// Compares and removes the leading run of digits or of letters. A number is newer than a word.
int compare_segments(std::string_view& left, std::string_view& right) {
  if (is_digit(left.front()) != is_digit(right.front())) return is_digit(left.front()) ? 1 : -1;
  if (is_digit(left.front())) return compare_numbers(take_while(left, is_digit), take_while(right, is_digit));
  return sign_of(take_while(left, is_letter).compare(take_while(right, is_letter)));
}

/// A tilde sorts before the end of the text, a caret after it, and any segment last.
int rpm_rank(std::string_view text) {
  if (text.empty()) return 0;
  if (text.front() == '~') return -1;
  return text.front() == '^' ? 1 : 2;
}

int compare_rpm(std::string_view left, std::string_view right) {
  const auto is_separator = [](char c) { return !is_digit(c) && !is_letter(c) && c != '~' && c != '^'; };
  while (true) {
    take_while(left, is_separator);
    take_while(right, is_separator);
    if (const int order = rpm_rank(left) - rpm_rank(right)) return sign_of(order);
    if (left.empty()) return 0;
    if (left.front() == '~' || left.front() == '^') {
      left.remove_prefix(1);
      right.remove_prefix(1);
    } else if (const int order = compare_segments(left, right)) {
      return order;
    }
  }
}

int compare_pacman(std::string_view left, std::string_view right) {
  const auto is_separator = [](char c) { return !is_digit(c) && !is_letter(c); };
  while (!left.empty() && !right.empty()) {
    const std::size_t left_gap = take_while(left, is_separator).size();
    const std::size_t right_gap = take_while(right, is_separator).size();
    if (left.empty() || right.empty()) break;
    if (left_gap != right_gap) return left_gap < right_gap ? -1 : 1;
    if (const int order = compare_segments(left, right)) return order;
  }
  if (left.empty() && right.empty()) return 0;
  // Letters that follow at once mark a pre-release: 1.0rc comes before 1.0.
  if (left.empty()) return is_letter(right.front()) ? 1 : -1;
  return is_letter(left.front()) ? -1 : 1;
}

struct Parts {
  std::string_view epoch;
  std::string_view upstream;
  std::string_view release;
};

Parts parts_of(std::string_view version) {
  const std::string_view rest = without_epoch(version);
  const std::size_t dash = rest.rfind('-');
  return {rstrip(version.substr(0, version.size() - rest.size()), ":"), rest.substr(0, dash),
          dash == std::string_view::npos ? "" : rest.substr(dash + 1)};
}

}  // namespace

std::string_view without_epoch(std::string_view version) { return version.substr(version.find(':') + 1); }

int compare_versions(VersionScheme scheme, std::string_view left, std::string_view right) {
  const auto compare = scheme == VersionScheme::debian ? compare_debian
                       : scheme == VersionScheme::rpm  ? compare_rpm
                                                       : compare_pacman;
  const Parts first = parts_of(left);
  const Parts second = parts_of(right);
  if (const int order = compare_numbers(first.epoch, second.epoch)) return order;
  if (const int order = compare(first.upstream, second.upstream)) return order;
  if (scheme != VersionScheme::debian && (first.release.empty() || second.release.empty())) return 0;
  return compare(first.release, second.release);
}

VersionRule::VersionRule(VersionScheme scheme, std::string_view text, bool allow_updates, bool ignore_epoch)
    : scheme_(scheme), ignore_epoch_(ignore_epoch) {
  if (strip(text).empty()) return;
  for (const std::string& piece : split(text, ",")) {
    std::string_view rest = strip(piece);
    std::string relation(take_while(rest, [](char c) { return contains("<>=!", std::string_view(&c, 1)); }));
    if (relation.empty() || relation == "==" || relation == "=") relation = allow_updates ? ">=" : "=";
    if (strip(rest).empty() || !contains(Strings{"=", "!=", "<", "<=", ">", ">="}, relation)) {
      throw Error("Invalid version specification '{}'.", text);
    }
    conditions_.push_back({relation, std::string(strip(rest))});
  }
}

bool VersionRule::meets(const Condition& condition, std::string_view version) const {
  std::string_view wanted = condition.version;
  if (ignore_epoch_ || !contains(wanted, ":")) {
    wanted = without_epoch(wanted);
    version = without_epoch(version);
  }
  const int order = glob_match(wanted, version) ? 0 : compare_versions(scheme_, version, wanted);
  if (condition.relation == "!=") return order != 0;
  if (order == 0 && condition.relation == "=" && contains(wanted, "*")) return glob_match(wanted, version);
  return contains(condition.relation, order == 0 ? "=" : order < 0 ? "<" : ">");
}

bool VersionRule::accepts(std::string_view version) const {
  return std::all_of(conditions_.begin(), conditions_.end(),
                     [&](const Condition& condition) { return meets(condition, version); });
}

}  // namespace brine::modules
