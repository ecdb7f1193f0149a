#include "base/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <cctype>

#include "base/error.h"
#include "base/text.h"

namespace brine {
namespace {

constexpr std::uint32_t match_step_limit = 20'000'000;
constexpr std::uint32_t match_heap_limit_kib = 256 * 1024;
constexpr std::size_t longest_replacement_result = std::size_t{256} << 20;

PCRE2_SPTR units(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data() ? text.data() : ""); }

std::string error_text(int code) {
  PCRE2_UCHAR buffer[200];
  pcre2_get_error_message(code, buffer, sizeof buffer);
  return reinterpret_cast<const char*>(buffer);
}

pcre2_match_context* limits() {
  static pcre2_match_context* const context = [] {
    pcre2_match_context* made = pcre2_match_context_create(nullptr);
    pcre2_set_match_limit(made, match_step_limit);
    pcre2_set_heap_limit(made, match_heap_limit_kib);
    return made;
  }();
  return context;
}

/// Rewrites the few things that Python spells differently from PCRE2.
std::string to_pcre2_syntax(std::string_view pattern) {
  std::string result;
  bool in_set = false;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const std::string_view rest = pattern.substr(at);
    if (rest[0] == '\\' && rest.size() > 1) {
      ++at;
      if (rest[1] == 'Z') {
        result += "\\z";
      } else if (rest[1] == 'v') {
        result += "\\x0b";
      } else if (const std::size_t digits = rest[1] == 'u' ? 4 : 8; std::tolower(rest[1]) == 'u') {
        result += fmt::format("\\x{{{}}}", rest.substr(2, digits));
        at += digits;
      } else {
        result += rest.substr(0, 2);
      }
    } else if (in_set) {
      in_set = rest[0] != ']';
      result += rest[0] == '[' ? "\\[" : rest.substr(0, 1);  // Python has no [:classes:]
    } else if (rest[0] == '[') {
      const std::size_t opening = rest.starts_with("[^]") ? 3 : rest.starts_with("[]") ? 2 : 1;
      result += rest.substr(0, opening);
      at += opening - 1;
      in_set = true;
    } else if (rest.starts_with("(?u)")) {
      at += 3;
    } else {
      result += rest[0];
      const std::size_t close = rest.starts_with("{,") ? rest.find_first_not_of("0123456789", 2) : rest.size();
      if (close < rest.size() && rest[close] == '}') result += '0';
    }
  }
  return result;
}

std::optional<char> simple_escape(char letter) {
  constexpr std::string_view letters = "abfnrtv\\";
  constexpr std::string_view meanings = "\a\b\f\n\r\t\v\\";
  const std::size_t found = letters.find(letter);
  if (found == std::string_view::npos) return std::nullopt;
  return meanings[found];
}

}  // namespace

struct Regex::Compiled {
  std::unique_ptr<pcre2_code, decltype(&pcre2_code_free)> code{nullptr, &pcre2_code_free};
  std::string pattern;
  std::uint32_t groups = 0;
};

Regex::Regex(std::string_view pattern, RegexFlags flags) {
  std::uint32_t options = PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_ALT_CIRCUMFLEX | PCRE2_NEVER_BACKSLASH_C;
  if (flags.ignore_case) options |= PCRE2_CASELESS;
  if (flags.multiline) options |= PCRE2_MULTILINE;
  if (flags.dot_all) options |= PCRE2_DOTALL;
  if (flags.verbose) options |= PCRE2_EXTENDED;
  if (!flags.ascii) options |= PCRE2_UCP;

  const std::string translated = to_pcre2_syntax(pattern);
  int problem = 0;
  PCRE2_SIZE offset = 0;
  auto compiled = std::make_shared<Compiled>();
  compiled->code.reset(pcre2_compile(units(translated), translated.size(), options, &problem, &offset, nullptr));
  if (!compiled->code) throw Error("bad regular expression '{}': {}", pattern, error_text(problem));
  compiled->pattern = pattern;
  pcre2_pattern_info(compiled->code.get(), PCRE2_INFO_CAPTURECOUNT, &compiled->groups);
  compiled_ = std::move(compiled);
}

std::optional<RegexMatch> Regex::run(std::string_view text, std::size_t from, unsigned options) const {
  const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> data(
      pcre2_match_data_create(compiled_->groups + 1, nullptr), &pcre2_match_data_free);
  const int found = pcre2_match(compiled_->code.get(), units(text), text.size(), from, options, data.get(), limits());
  if (found == PCRE2_ERROR_NOMATCH) return std::nullopt;
  if (found < 0) throw Error("the regular expression '{}' gave up: {}", compiled_->pattern, error_text(found));

  const PCRE2_SIZE* offsets = pcre2_get_ovector_pointer(data.get());
  RegexMatch match{.groups = {}, .start = offsets[0], .end = offsets[1]};
  match.groups.resize(compiled_->groups + 1);
  for (std::size_t group = 0; group < static_cast<std::size_t>(found); ++group) {
    const PCRE2_SIZE start = offsets[2 * group];
    if (start != PCRE2_UNSET) match.groups[group] = text.substr(start, offsets[2 * group + 1] - start);
  }
  return match;
}

std::optional<RegexMatch> Regex::search(std::string_view text, std::size_t from) const {
  return from > text.size() ? std::nullopt : run(text, from, 0);
}

std::optional<RegexMatch> Regex::match(std::string_view text) const { return run(text, 0, PCRE2_ANCHORED); }

std::optional<RegexMatch> Regex::full_match(std::string_view text) const {
  return run(text, 0, PCRE2_ANCHORED | PCRE2_ENDANCHORED);
}

std::vector<RegexMatch> Regex::find_all(std::string_view text, std::size_t limit) const {
  std::vector<RegexMatch> matches;
  std::size_t from = 0;
  unsigned options = 0;
  while (limit == 0 || matches.size() < limit) {
    auto match = run(text, from, options);
    if (!match) break;
    from = match->end;
    options = match->start == match->end ? PCRE2_NOTEMPTY_ATSTART : 0;
    matches.push_back(std::move(*match));
  }
  return matches;
}

std::string Regex::replace(std::string_view text, std::string_view replacement, std::size_t limit) const {
  std::string result;
  std::size_t copied = 0;
  for (const RegexMatch& match : find_all(text, limit)) {
    result.append(text.substr(copied, match.start - copied)).append(expand(match, replacement));
    if (result.size() > text.size() + longest_replacement_result) throw Error("the replaced text grows too large");
    copied = match.end;
  }
  return result.append(text.substr(copied));
}

std::string Regex::expand(const RegexMatch& match, std::string_view replacement) const {
  const auto group_text = [&](std::string_view name) {
    const auto number = parse_int(name);
    const auto group = number ? std::optional<std::size_t>(*number) : group_number(name);
    if (!group || *group > group_count()) throw Error("invalid group reference '{}' in '{}'", name, replacement);
    return match[*group];
  };
  std::string result;
  for (std::size_t at = 0; at < replacement.size(); ++at) {
    if (replacement[at] != '\\') {
      result += replacement[at];
      continue;
    }
    const std::string_view rest = replacement.substr(at + 1);
    if (rest.empty()) throw Error("the replacement '{}' ends with a lone backslash", replacement);
    const std::string_view digits = rest.substr(0, std::min<std::size_t>(rest.find_first_not_of("0123456789"), 3));
    const auto octal = digits.starts_with('0') || digits.size() == 3 ? parse_int(digits, 8) : std::nullopt;
    std::size_t used = 1;
    if (rest.starts_with("g<") && contains(rest, ">")) {
      used = rest.find('>') + 1;
      result += group_text(rest.substr(2, used - 3));
    } else if (octal) {
      used = digits.size();
      append_character(result, static_cast<char32_t>(*octal));
    } else if (!digits.empty()) {
      used = std::min<std::size_t>(digits.size(), 2);
      result += group_text(digits.substr(0, used));
    } else if (const auto meaning = simple_escape(rest[0])) {
      result += *meaning;
    } else if (std::isalpha(static_cast<unsigned char>(rest[0]))) {
      throw Error("bad escape \\{} in the replacement '{}'", rest[0], replacement);
    } else {
      result += {'\\', rest[0]};
    }
    at += used;
  }
  return result;
}

std::size_t Regex::group_count() const { return compiled_->groups; }

std::optional<std::size_t> Regex::group_number(std::string_view name) const {
  const int number = pcre2_substring_number_from_name(compiled_->code.get(), units(std::string(name)));
  if (number < 0) return std::nullopt;
  return number;
}

std::string Regex::escape(std::string_view text) {
  constexpr std::string_view special = "()[]{}?*+-|^$\\.&~# \t\n\r\v\f";
  std::string result;
  for (const char character : text) {
    if (special.find(character) != std::string_view::npos) result += '\\';
    result += character;
  }
  return result;
}

}  // namespace brine
