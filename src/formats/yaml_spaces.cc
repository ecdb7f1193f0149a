#include "formats/yaml_spaces.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

#include "base/text.h"

namespace brine::formats {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

/// Empty for any other character.
std::string_view kind_of_space(char32_t character) {
  if (character == 0xA0 || character == 0x2007 || character == 0x202F) return "a no-break space";
  if (character == 0x200B || character == 0x2060 || character == 0xFEFF) return "a zero-width space";
  if (character == 0x3000) return "an ideographic space";
  const bool is_typographic =
      (character >= 0x2000 && character <= 0x200A) || character == 0x205F || character == 0x1680;
  return is_typographic ? "a typographic space" : "";
}

std::size_t start_of_line(std::string_view document, std::size_t offset) {
  return offset == 0 ? 0 : document.rfind('\n', offset - 1) + 1;
}

/// The first from `start` to `end` that `is_misplaced`, which is given what stands before it on its line (from
/// `start` at the earliest), the offset after it, and whether that line is the first.
template <class Test>
std::optional<FalseSpace> find_first(std::string_view document, std::size_t start, std::size_t end, Test is_misplaced) {
  if (is_ascii(document.substr(start, end - start))) return std::nullopt;
  std::size_t line_start = start;
  for (std::size_t next = start; next < end;) {
    const std::size_t at = next;
    const char32_t character = next_character(document, next);
    if (character == '\n') line_start = next;
    const std::string_view kind = kind_of_space(character);
    if (kind.empty() || (at == 0 && character == 0xFEFF)) continue;
    if (!is_misplaced(document.substr(line_start, at - line_start), next, line_start == start)) continue;
    const std::size_t whole_line = start_of_line(document, at);
    const std::string_view before = rstrip(document.substr(whole_line, at - whole_line));
    const std::string_view place = before.empty()          ? "in the indentation"
                                   : before.ends_with(':') ? "after a colon"
                                   : before.ends_with('-') ? "after a dash"
                                                           : "here";
    return FalseSpace{at, std::string(document.substr(at, next - at)),
                      fmt::format("{} (U+{:04X}) {} does not count as a space; replace it with one, or put the text in "
                                  "quotes if it belongs there",
                                  kind, static_cast<std::uint32_t>(character), place)};
  }
  return std::nullopt;
}

bool ends_line(std::string_view document, std::size_t offset) {
  while (offset < document.size() && document[offset] != '\n' && document[offset] != '#') {
    const char32_t character = next_character(document, offset);
    if (character != ' ' && character != '\r' && kind_of_space(character).empty()) return false;
  }
  return true;
}

}  // namespace

bool looks_like_space(char32_t character) { return !kind_of_space(character).empty(); }

std::optional<FalseSpace> false_space_in_scalar(std::string_view document, std::size_t start, std::size_t end) {
  return find_first(document, start, end, [&](std::string_view before, std::size_t after, bool on_first_line) {
    if (strip(before).empty()) return true;
    if (!on_first_line || (before != "-" && !before.ends_with(':'))) return false;
    const std::size_t line_start = start_of_line(document, start);
    const std::string_view lead = rstrip(document.substr(line_start, start - line_start), " \t-");
    const bool could_be_key = lead.empty() || lead.find_last_of("[{,") == lead.size() - 1;
    // A sentence with a colon in it is no key.
    return could_be_key && (before.find(' ') == nowhere || start == line_start || ends_line(document, after));
  });
}

std::optional<FalseSpace> false_space_in_lines(std::string_view document, std::size_t start, std::size_t end) {
  return find_first(document, start_of_line(document, start), std::min(document.find('\n', end), document.size()),
                    [&](std::string_view before, std::size_t after, bool /*on_first_line*/) {
                      const std::string_view lead = rstrip(before, " \t-");
                      if (lead.starts_with('#') || contains(lead, " #")) return false;
                      const bool follows_key = lead.ends_with(':') && !contains(lead, ": ");
                      const bool follows_mark =
                          lead.find_last_of("|>'\"]}") == lead.size() - 1 && ends_line(document, after);
                      return lead.empty() || follows_key || follows_mark;
                    });
}

}  // namespace brine::formats
