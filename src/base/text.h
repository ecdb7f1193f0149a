#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace brine {

using Strings = std::vector<std::string>;

inline constexpr std::string_view ascii_whitespace = " \t\n\r\f\v";

std::string_view strip(std::string_view text, std::string_view characters = ascii_whitespace);
std::string_view lstrip(std::string_view text, std::string_view characters = ascii_whitespace);
std::string_view rstrip(std::string_view text, std::string_view characters = ascii_whitespace);

/// As Python's str.split(separator, max_splits): empty pieces are kept.
Strings split(std::string_view text, std::string_view separator, int max_splits = -1);
/// The pieces between runs of white space.
Strings split_words(std::string_view text);
/// Lines ended by LF or CRLF; a last line needs no end.
Strings split_lines(std::string_view text, bool keep_ends = false);
std::string join(const Strings& pieces, std::string_view separator);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

bool contains(std::string_view text, std::string_view piece);
bool contains(const Strings& items, std::string_view item);
Strings sorted(Strings items);

/// Letter case, for all of Unicode.
std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);

bool is_ascii(std::string_view bytes);
bool is_utf8(std::string_view bytes);
/// `bytes` with U+FFFD for whatever is not UTF-8.
std::string to_valid_utf8(std::string_view bytes);
std::size_t count_characters(std::string_view text);
/// The character at `offset`, which moves past it. A byte that is not UTF-8 reads as U+FFFD.
char32_t next_character(std::string_view text, std::size_t& offset);
void append_character(std::string& text, char32_t character);
/// The offset of the first of ‘ ’ “ ”, which word processors put in place of ' and ".
std::optional<std::size_t> find_typographic_quote(std::string_view text);

/// The whole of `text` as a number, with an optional sign.
std::optional<std::int64_t> parse_int(std::string_view text, int base = 10);
std::optional<double> parse_float(std::string_view text);

/// Python's fnmatchcase: *, ?, [set] and [!set]; a slash and a backslash are ordinary characters.
bool glob_match(std::string_view pattern, std::string_view text);
bool has_glob_characters(std::string_view text);

/// Splits a command line into words as a POSIX shell does, expanding nothing. Throws on an unclosed quote.
Strings shell_split(std::string_view line);
std::string shell_quote(std::string_view word);

/// The one of `known` that `written` most likely misspells, if any is close.
std::optional<std::string> nearest_name(std::string_view written, const Strings& known);

}  // namespace brine
