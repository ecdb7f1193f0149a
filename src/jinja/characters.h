#pragma once

#include <string>
#include <string_view>

#include "base/value.h"

/// UTF-8 text as Python's str sees it: a row of characters.
namespace brine::jinja {

std::u32string to_characters(std::string_view text);
std::string from_characters(std::u32string_view characters);
/// The offset of the character with that index; the size of `text` when it has no more.
std::size_t offset_of_character(std::string_view text, std::size_t index);

bool is_space(char32_t character);
bool is_letter(char32_t character);
bool is_decimal(char32_t character);
bool is_upper(char32_t character);
bool is_lower(char32_t character);
bool is_word_character(char32_t character);

/// Without leading or trailing white space of any script.
std::string_view trim_start(std::string_view text);
std::string_view trim_end(std::string_view text);
inline std::string_view trim(std::string_view text) { return trim_end(trim_start(text)); }

/// Python's str.splitlines().
Strings python_lines(std::string_view text, bool keep_ends = false);
std::string capitalize(std::string_view text);
/// `fill` is one character. Python's str.center().
std::string center(std::string_view text, std::int64_t width, std::string_view fill = " ");
std::string repeat(std::string_view text, std::int64_t times);
/// Python's str.replace(); a negative count means all.
std::string replace(std::string_view text, std::string_view from, std::string_view to, std::int64_t count = -1);

}  // namespace brine::jinja
