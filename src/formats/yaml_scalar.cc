#include "formats/yaml_scalar.h"

#include <algorithm>
#include <initializer_list>
#include <limits>

#include "base/regex.h"
#include "base/text.h"

namespace brine::formats {
namespace {

constexpr std::string_view decimal_digits = "0123456789_";
constexpr int sexagesimal_base = 60;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), text) != words.end();
}

bool consists_of(std::string_view text, std::string_view characters) {
  return text.find_first_not_of(characters) == std::string_view::npos;
}

bool is_grouped_decimal(std::string_view text) {
  return !text.empty() && is_digit(text[0]) && consists_of(text, decimal_digits);
}

/// An integer beyond 64 bits stays the text that it was written as, which loses no digit.
Value integer(std::string_view written, std::string_view digits, int base) {
  const auto number = parse_int((written[0] == '-' ? "-" : "") + replace_all(digits, "_", ""), base);
  return number ? Value(*number) : Value(written);
}

/// "12:30:45" as 45045.
std::optional<std::int64_t> sexagesimal(std::string_view text) {
  const Strings parts = split(text, ":");
  if (!is_grouped_decimal(parts[0])) return std::nullopt;
  auto total = parse_int(replace_all(parts[0], "_", ""));
  for (std::size_t i = 1; total && i < parts.size(); ++i) {
    if (parts[i].empty() || parts[i].size() > 2 || !consists_of(parts[i], "0123456789")) return std::nullopt;
    const std::int64_t digit = *parse_int(parts[i]);
    if (digit >= sexagesimal_base || *total >= std::numeric_limits<std::int64_t>::max() / sexagesimal_base) {
      return std::nullopt;
    }
    *total = *total * sexagesimal_base + digit;
  }
  return total;
}

std::optional<Value> typed_integer(std::string_view text, std::string_view digits) {
  const bool has_sign = text.size() != digits.size();
  if (digits.size() > 2 && digits.starts_with("0x") && consists_of(digits.substr(2), "0123456789abcdefABCDEF_")) {
    return integer(text, digits.substr(2), 16);
  }
  if (digits.size() > 2 && digits.starts_with("0b") && consists_of(digits.substr(2), "01_")) {
    return integer(text, digits.substr(2), 2);
  }
  if (digits[0] == '0') {
    if (!consists_of(digits, "01234567_")) return std::nullopt;
    // Salt drops leading zeros so that `mode: 0644` is 644, but does not look behind a sign.
    return integer(text, digits, has_sign ? 8 : 10);
  }
  if (is_grouped_decimal(digits)) return integer(text, digits, 10);
  if (!contains(digits, ":")) return std::nullopt;
  const auto number = sexagesimal(digits);
  if (!number) return std::nullopt;
  return Value(text[0] == '-' ? -*number : *number);
}

bool is_exponent(std::string_view text) {
  return text.size() > 2 && (text[0] == 'e' || text[0] == 'E') && (text[1] == '+' || text[1] == '-') &&
         consists_of(text.substr(2), "0123456789");
}

std::optional<double> unsigned_float(std::string_view digits, std::size_t dot, bool has_sign) {
  if (is_one_of(digits, {".inf", ".Inf", ".INF"})) return std::numeric_limits<double>::infinity();
  if (!has_sign && is_one_of(digits, {".nan", ".NaN", ".NAN"})) return std::numeric_limits<double>::quiet_NaN();
  const std::string_view whole = digits.substr(0, dot);
  const std::string_view rest = digits.substr(dot + 1);
  const std::string_view fraction = rest.substr(0, rest.find_first_not_of(decimal_digits));
  const std::string_view exponent = rest.substr(fraction.size());
  if (contains(whole, ":")) {
    const auto number = exponent.empty() ? sexagesimal(whole) : std::nullopt;
    if (!number) return std::nullopt;
    return static_cast<double>(*number) + parse_float("0." + replace_all(fraction, "_", "") + "0").value_or(0);
  }
  if (!exponent.empty() && !is_exponent(exponent)) return std::nullopt;
  if (whole.empty() ? has_sign || !is_grouped_decimal(fraction) : !is_grouped_decimal(whole)) return std::nullopt;
  return parse_float(replace_all(digits, "_", ""));
}

std::optional<Value> typed_number(std::string_view text) {
  const bool may_be_plain_decimal = is_digit(text[0]) && text[0] != '0';
  if (const auto decimal = may_be_plain_decimal ? parse_int(text) : std::nullopt) return *decimal;
  const bool has_sign = text[0] == '-' || text[0] == '+';
  const std::string_view digits = text.substr(has_sign ? 1 : 0);
  if (digits.empty()) return std::nullopt;
  const std::size_t dot = digits.find('.');
  if (dot == std::string_view::npos) return typed_integer(text, digits);
  const auto number = unsigned_float(digits, dot, has_sign);
  if (!number) return std::nullopt;
  return Value(text[0] == '-' ? -*number : *number);
}

std::optional<Value> typed_word(std::string_view text) {
  const char initial = static_cast<char>(text[0] | 0x20);  // in lower case
  if (initial == 't' && is_one_of(text, {"true", "True", "TRUE"})) return Value(true);
  if (initial == 'y' && is_one_of(text, {"yes", "Yes", "YES"})) return Value(true);
  if (initial == 'o' && is_one_of(text, {"on", "On", "ON"})) return Value(true);
  if (initial == 'f' && is_one_of(text, {"false", "False", "FALSE"})) return Value(false);
  if (initial == 'o' && is_one_of(text, {"off", "Off", "OFF"})) return Value(false);
  if (initial == 'n' && is_one_of(text, {"no", "No", "NO"})) return Value(false);
  if (text == "~" || (initial == 'n' && is_one_of(text, {"null", "Null", "NULL"}))) return Value();
  return std::nullopt;
}

/// Salt reads these as strings, but quotes them when it writes.
bool is_timestamp(std::string_view text) {
  if (text.size() < 10 || text[4] != '-' || !is_digit(text[0])) return false;
  static const Regex timestamp(
      R"(\d{4}-\d\d-\d\d|\d{4}-\d\d?-\d\d?(?:[Tt]|[ \t]+)\d\d?:\d\d:\d\d(?:\.\d*)?(?:[ \t]*(?:Z|[-+]\d\d?(?::\d\d)?))?)",
      {.ascii = true});
  return timestamp.full_match(text).has_value();
}

}  // namespace

std::optional<Value> typed_yaml_scalar(std::string_view text) {
  constexpr std::size_t longest_word = 5;
  if (text.empty()) return Value();
  if (is_digit(text[0]) || text[0] == '-' || text[0] == '+' || text[0] == '.') return typed_number(text);
  return text.size() <= longest_word ? typed_word(text) : std::nullopt;
}

bool yaml_would_retype(std::string_view text) {
  return typed_yaml_scalar(text).has_value() || text == "<<" || text == "=" || is_timestamp(text);
}

}  // namespace brine::formats
