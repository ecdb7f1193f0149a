#include "base/text.h"

#include <algorithm>
#include <charconv>
#include <numeric>

#include "base/error.h"

namespace brine {
namespace {

constexpr auto npos = std::string_view::npos;

/// Edits between two names, a swap of neighbours counting as one.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> before_last(to.size() + 1);
  std::vector<std::size_t> last(to.size() + 1);
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(last.begin(), last.end(), 0);
  for (std::size_t i = 1; i <= from.size(); ++i) {
    row[0] = i;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      const bool swapped = i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1];
      if (swapped) row[j] = std::min(row[j], before_last[j - 2] + 1);
    }
    before_last.swap(last);
    last.swap(row);
  }
  return last.back();
}

/// Tests `character` against the [set] at `offset` and moves past it. Nothing when the bracket is never closed.
std::optional<bool> match_set(std::string_view pattern, std::size_t& offset, char32_t character) {
  std::size_t at = offset + 1;
  const bool negated = at < pattern.size() && pattern[at] == '!';
  if (negated) ++at;
  const std::size_t close = pattern.find(']', at + 1);  // a first ']' is a member
  if (close == npos) return std::nullopt;
  bool found = false;
  while (at < close) {
    const char32_t low = next_character(pattern, at);
    const bool is_range = at + 1 < close && pattern[at] == '-';
    const char32_t high = is_range ? next_character(pattern, ++at) : low;
    found = found || (low <= character && character <= high);
  }
  offset = close + 1;
  return found != negated;
}

/// Tests `character` against the element at `offset`, which is not '*', and moves past it.
bool match_element(std::string_view pattern, std::size_t& offset, char32_t character) {
  if (pattern[offset] == '[') {
    if (const auto in_set = match_set(pattern, offset, character)) return *in_set;
  }
  const char32_t wanted = next_character(pattern, offset);
  return wanted == '?' || wanted == character;
}

template <class Number, class... Base>
std::optional<Number> parse_number(std::string_view text, Base... base) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number number{};
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), number, base...);
  if (problem != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

}  // namespace

std::string_view lstrip(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

std::string_view rstrip(std::string_view text, std::string_view characters) {
  return text.substr(0, text.find_last_not_of(characters) + 1);
}

std::string_view strip(std::string_view text, std::string_view characters) {
  return rstrip(lstrip(text, characters), characters);
}

Strings split(std::string_view text, std::string_view separator, int max_splits) {
  if (separator.empty()) throw Error("empty separator");
  Strings pieces;
  for (std::size_t found = 0; max_splits != 0 && (found = text.find(separator)) != npos; --max_splits) {
    pieces.emplace_back(text.substr(0, found));
    text.remove_prefix(found + separator.size());
  }
  pieces.emplace_back(text);
  return pieces;
}

Strings split_words(std::string_view text) {
  Strings words;
  for (text = lstrip(text); !text.empty(); text = lstrip(text.substr(words.back().size()))) {
    words.emplace_back(text.substr(0, text.find_first_of(ascii_whitespace)));
  }
  return words;
}

Strings split_lines(std::string_view text, bool keep_ends) {
  Strings lines;
  while (!text.empty()) {
    std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(line.size());
    if (!keep_ends && line.ends_with('\n')) line.remove_suffix(line.ends_with("\r\n") ? 2 : 1);
    lines.emplace_back(line);
  }
  return lines;
}

std::string join(const Strings& pieces, std::string_view separator) {
  std::string text;
  for (const std::string& piece : pieces) {
    if (&piece != pieces.data()) text += separator;
    text += piece;
  }
  return text;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t found = 0; !from.empty() && (found = text.find(from)) != npos;) {
    result.append(text.substr(0, found)).append(to);
    text.remove_prefix(found + from.size());
  }
  return result.append(text);
}

bool contains(std::string_view text, std::string_view piece) { return text.find(piece) != npos; }

bool contains(const Strings& items, std::string_view item) {
  return std::find(items.begin(), items.end(), item) != items.end();
}

Strings sorted(Strings items) {
  std::sort(items.begin(), items.end());
  return items;
}

std::optional<std::int64_t> parse_int(std::string_view text, int base) {
  return parse_number<std::int64_t>(text, base);
}

std::optional<double> parse_float(std::string_view text) { return parse_number<double>(text); }

bool glob_match(std::string_view pattern, std::string_view text) {
  std::size_t in_pattern = 0;
  std::size_t in_text = 0;
  // Only the latest '*' ever needs to take more, which keeps the work within pattern × text.
  std::size_t after_star = npos;
  std::size_t star_reach = 0;
  while (in_text < text.size()) {
    if (in_pattern < pattern.size() && pattern[in_pattern] == '*') {
      after_star = ++in_pattern;
      star_reach = in_text;
      if (after_star == pattern.size()) return true;
    } else if (in_pattern == pattern.size() || !match_element(pattern, in_pattern, next_character(text, in_text))) {
      if (after_star == npos) return false;
      next_character(text, star_reach);
      in_text = star_reach;
      in_pattern = after_star;
    }
  }
  return pattern.find_first_not_of('*', in_pattern) == npos;
}

bool has_glob_characters(std::string_view text) {
  return std::any_of(text.begin(), text.end(), [](char c) { return c == '*' || c == '?' || c == '['; });
}

Strings shell_split(std::string_view line) {
  Strings words;
  bool in_word = false;
  char quote = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char character = line[at];
    if (!quote && ascii_whitespace.find(character) != npos) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (character == '\\' && quote != '\'') {
      if (++at == line.size()) throw Error("nothing follows the last backslash of: {}", line);
      if (quote && line[at] != '"' && line[at] != '\\') words.back() += '\\';
      words.back() += line[at];
    } else if (quote ? character == quote : character == '"' || character == '\'') {
      quote = quote ? '\0' : character;
    } else {
      words.back() += character;
    }
  }
  if (quote) throw Error("No closing quotation in: {}", line);
  return words;
}

std::string shell_quote(std::string_view word) {
  constexpr std::string_view safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@%+=:,./-";
  if (!word.empty() && word.find_first_not_of(safe) == npos) return std::string(word);
  return "'" + replace_all(word, "'", R"('"'"')") + "'";
}

std::optional<std::string> nearest_name(std::string_view written, const Strings& known) {
  constexpr std::size_t longest_name = 200;
  if (written.size() > longest_name) return std::nullopt;
  const std::string wanted = to_lower(written);
  std::size_t to_beat = std::clamp<std::size_t>(wanted.size() / 3, 1, 3) + 1;
  std::optional<std::string> nearest;
  for (const std::string& name : known) {
    const std::size_t gap = std::max(name.size(), wanted.size()) - std::min(name.size(), wanted.size());
    if (gap >= to_beat || name == written) continue;
    const std::size_t distance = edit_distance(wanted, to_lower(name));
    if (distance < to_beat && distance < wanted.size()) {
      to_beat = distance;
      nearest = name;
    }
  }
  return nearest;
}

}  // namespace brine
