#include "jinja/literals.h"

#include <uniname.h>

#include <algorithm>
#include <cctype>
#include <limits>

#include "base/error.h"
#include "base/text.h"
#include "jinja/builtins.h"

namespace brine::jinja {
namespace {

constexpr std::size_t none = std::string_view::npos;
constexpr std::string_view decimal_digits = "0123456789";
constexpr std::string_view hex_digits = "0123456789abcdefABCDEF";

/// The character of \x41, \u0041, \U00000041, \101 or \N{NAME}; `at` stands on the letter or the first digit.
char32_t numbered_character(std::string_view text, std::size_t& at, Pos pos) {
  if (text[at] == 'N') {
    const std::size_t end = text.find('}', at);
    const bool is_braced = end != none && text[at + 1] == '{';
    const char32_t named =
        is_braced ? unicode_name_character(std::string(text, at + 2, end - at - 2).c_str()) : UNINAME_INVALID;
    if (named == UNINAME_INVALID) throw Error(pos, "unknown character name after \\N; write a backslash as \\\\");
    at = end + 1;
    return named;
  }
  const bool is_octal = text[at] >= '0' && text[at] <= '7';
  const std::size_t size = is_octal ? 3 : text[at] == 'x' ? 2 : text[at] == 'u' ? 4 : 8;
  if (!is_octal) ++at;
  std::string_view digits = text.substr(at, size);
  digits = digits.substr(0, digits.find_first_not_of(is_octal ? "01234567" : hex_digits));
  const std::int64_t code = parse_int(digits, is_octal ? 8 : 16).value_or(0);
  if ((!is_octal && digits.size() < size) || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) {
    throw Error(pos, "this string has a malformed \\{} escape; write a backslash as \\\\", text[at - 1]);
  }
  at += digits.size();
  return static_cast<char32_t>(code);
}

std::string unescape(std::string_view text, Pos pos) {
  constexpr std::string_view letters = "\\'\"abfnrtv";
  constexpr std::string_view meanings = "\\'\"\a\b\f\n\r\t\v";
  std::string result;
  for (std::size_t at = 0; at < text.size();) {
    if (const char c = text[at++]; c != '\\' || at == text.size()) {
      result += c;
    } else if (const std::size_t index = letters.find(text[at]); index != none) {
      result += meanings[index];
      ++at;
    } else if (text[at] == '\n') {
      ++at;
    } else if (contains("xuUN01234567", text.substr(at, 1))) {
      append_character(result, numbered_character(text, at, pos));
    } else {
      result += '\\';
    }
  }
  return result;
}

/// The end of a run of digits, which single underscores may part.
std::size_t digits_end(std::string_view text, std::size_t at, std::string_view digits) {
  const auto is_digit = [&](std::size_t offset) { return offset < text.size() && digits.find(text[offset]) != none; };
  while (is_digit(at) || (at < text.size() && text[at] == '_' && is_digit(at + 1))) ++at;
  return at;
}

/// The end of the fraction and the exponent that follow the digits before `at`.
std::size_t float_end(std::string_view text, std::size_t at) {
  const auto is_digit = [&](std::size_t offset) {
    return offset < text.size() && decimal_digits.find(text[offset]) != none;
  };
  if (is_digit(at + 1) && text[at] == '.') at = digits_end(text, at + 1, decimal_digits);
  if (at + 1 < text.size() && (text[at] == 'e' || text[at] == 'E')) {
    const std::size_t exponent = at + (text[at + 1] == '+' || text[at + 1] == '-' ? 2 : 1);
    if (is_digit(exponent)) at = digits_end(text, exponent, decimal_digits);
  }
  return at;
}

}  // namespace

Value read_string(const Source& source, std::string_view text, std::size_t& at, std::string_view newline) {
  const std::size_t start = at;
  for (++at; at < text.size() && text[at] != text[start]; ++at) {
    if (text[at] == '\\') ++at;
  }
  if (at >= text.size()) {
    const std::string_view line = text.substr(start, text.find('\n', start) - start);
    throw Error(source.at(start), "this string is never closed{}",
                find_typographic_quote(line) ? "; a typographic quote cannot close it" : "");
  }
  ++at;
  return unescape(with_newlines(text.substr(start + 1, at - start - 2), newline), source.at(start));
}

Value read_number(const Source& source, std::string_view text, std::size_t& at) {
  const std::size_t start = at;
  const bool has_prefix = text[at] == '0' && at + 1 < text.size() && contains("xXoObB", text.substr(at + 1, 1));
  at = has_prefix ? digits_end(text, at + 2, hex_digits) : digits_end(text, at, decimal_digits);
  const bool is_index = start > 0 && text[start - 1] == '.';  // as in pairs.0.1
  if (const std::size_t end = float_end(text, at); !has_prefix && !is_index && end > at) {
    at = end;
    return python_float(text.substr(start, at - start)).value_or(std::numeric_limits<double>::infinity());
  }
  const std::string_view written = text.substr(start, at - start);
  if (!has_prefix && written[0] == '0' && written.find_first_not_of("0_") != none) {
    throw Error(source.at(start), "a number cannot start with 0; write '{}' as a string", written);
  }
  if (const auto number = python_int(written, 0)) return *number;
  throw Error(source.at(start), "{} is not a number", written);
}

std::string with_newlines(std::string_view text, std::string_view newline) {
  std::string result(text);
  if (contains(result, "\r")) result = replace_all(replace_all(result, "\r\n", "\n"), "\r", "\n");
  return newline == "\n" ? result : replace_all(result, "\n", newline);
}

}  // namespace brine::jinja
