#include "jinja/characters.h"

#include <unictype.h>

#include <algorithm>

#include "base/text.h"
#include "jinja/limits.h"

namespace brine::jinja {
namespace {

bool is_line_end(char32_t character) {
  return std::u32string_view(U"\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029").find(character) != std::u32string_view::npos;
}

}  // namespace

std::u32string to_characters(std::string_view text) {
  std::u32string characters;
  for (std::size_t at = 0; at < text.size();) characters += next_character(text, at);
  return characters;
}

std::string from_characters(std::u32string_view characters) {
  std::string text;
  for (const char32_t character : characters) append_character(text, character);
  return text;
}

std::size_t offset_of_character(std::string_view text, std::size_t index) {
  std::size_t at = 0;
  for (; index > 0 && at < text.size(); --index) next_character(text, at);
  return at;
}

bool is_space(char32_t c) {
  if (c < 0x80) return c == ' ' || (c >= '\t' && c <= '\r') || (c >= 0x1c && c <= 0x1f);
  return uc_is_property_white_space(c);
}

bool is_letter(char32_t character) { return uc_is_general_category_withtable(character, UC_CATEGORY_MASK_L); }
bool is_decimal(char32_t character) { return uc_decimal_value(character) >= 0; }
bool is_upper(char32_t character) { return uc_is_property_uppercase(character); }
bool is_lower(char32_t character) { return uc_is_property_lowercase(character); }

bool is_word_character(char32_t character) {
  if (character < 0x80)
    return character == '_' || (character >= '0' && character <= '9') ||
           ((character | 0x20U) >= 'a' && (character | 0x20U) <= 'z');
  return uc_is_general_category_withtable(character, UC_CATEGORY_MASK_L | UC_CATEGORY_MASK_N);
}

std::string_view trim_start(std::string_view text) {
  for (std::size_t next = 0; !text.empty() && is_space(next_character(text, next)); next = 0) text.remove_prefix(next);
  return text;
}

std::string_view trim_end(std::string_view text) {
  while (!text.empty()) {
    std::size_t start = text.size() - 1;
    while (start > 0 && (text[start] & 0xC0) == 0x80) --start;
    std::size_t end = start;
    if (!is_space(next_character(text, end)) || end != text.size()) break;
    text = text.substr(0, start);
  }
  return text;
}

Strings python_lines(std::string_view text, bool keep_ends) {
  Strings lines;
  std::size_t start = 0;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t end = at;
    const char32_t character = next_character(text, at);
    if ((character >= ' ' && character < 0x80) || !is_line_end(character)) continue;
    if (character == '\r' && text.substr(at).starts_with('\n')) ++at;
    check_list_size(lines.size());
    lines.emplace_back(text.substr(start, (keep_ends ? at : end) - start));
    start = at;
  }
  if (start < text.size()) lines.emplace_back(text.substr(start));
  return lines;
}

std::string capitalize(std::string_view text) {
  const std::size_t second = offset_of_character(text, 1);
  const std::string first = to_upper(text.substr(0, second));
  const std::size_t surplus = offset_of_character(first, 1);  // "ß" becomes "Ss"
  return first.substr(0, surplus) + to_lower(first.substr(surplus)) + to_lower(text.substr(second));
}

std::string center(std::string_view text, std::int64_t width, std::string_view fill) {
  const auto length = static_cast<std::int64_t>(count_characters(text));
  if (width <= length) return std::string(text);
  const std::int64_t margin = width - length;
  const std::int64_t left = margin / 2 + (margin & width & 1);
  return repeat(fill, left).append(text) + repeat(fill, margin - left);
}

std::string repeat(std::string_view text, std::int64_t times) {
  if (times <= 0 || text.empty()) return "";
  const std::size_t size = saturating_product(text.size(), times);
  check_text_size(size);
  std::string repeated(text);
  repeated.reserve(size);
  while (repeated.size() < size) repeated.append(repeated, 0, size - repeated.size());
  return repeated;
}

std::string replace(std::string_view text, std::string_view from, std::string_view to, std::int64_t count) {
  std::string result;
  std::size_t done = 0;
  for (std::size_t at = text.find(from); at != std::string_view::npos && count != 0; count -= count > 0 ? 1 : 0) {
    check_text_size(result.size() + to.size());
    result.append(text.substr(done, at - done)).append(to);
    done = at + from.size();
    if (!from.empty()) {
      at = text.find(from, done);
    } else if (at < text.size()) {
      next_character(text, at);
    } else {
      break;
    }
  }
  return result.append(text.substr(done));
}

}  // namespace brine::jinja
