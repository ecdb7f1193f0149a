#include "jinja/format_spec.h"

#include <cmath>
#include <cstdio>

#include "base/error.h"
#include "base/text.h"
#include "jinja/big_integer.h"
#include "jinja/characters.h"
#include "jinja/limits.h"

namespace brine::jinja {
namespace {

constexpr std::int64_t default_precision = 6;

char take_one_of(std::string_view& text, std::string_view characters) {
  if (text.empty() || characters.find(text[0]) == std::string_view::npos) return 0;
  const char taken = text[0];
  text.remove_prefix(1);
  return taken;
}

std::string aligned(const FormatSpec& spec, char usual, const std::string& prefix, std::string_view body) {
  const std::int64_t margin = spec.width - static_cast<std::int64_t>(prefix.size() + count_characters(body));
  const char align = spec.align ? spec.align : usual;
  if (align == '=') return (prefix + repeat(spec.fill, margin)).append(body);
  const std::int64_t before = align == '>' ? margin : align == '^' ? margin / 2 : 0;
  return (repeat(spec.fill, before) + prefix).append(body) + repeat(spec.fill, margin - before);
}

/// Parts `digits` into groups, with more zeros in front until the result has `least` characters.
std::string grouped(std::string_view digits, char separator, std::size_t group, std::int64_t least) {
  std::string reversed;
  for (std::size_t count = 0; count < digits.size() || static_cast<std::int64_t>(reversed.size()) < least; ++count) {
    if (count > 0 && count % group == 0) reversed += separator;
    reversed += count < digits.size() ? digits[digits.size() - 1 - count] : '0';
  }
  return {reversed.rbegin(), reversed.rend()};
}

std::string number_text(const FormatSpec& spec, bool negative, std::string prefix, std::string digits,
                        std::string_view rest) {
  if (negative || spec.sign == '+' || spec.sign == ' ') prefix.insert(0, 1, negative ? '-' : spec.sign);
  if (spec.grouping && !digits.empty()) {
    const bool pads_with_zeros = spec.fill == "0" && spec.align == '=';
    const std::int64_t least =
        pads_with_zeros ? spec.width - static_cast<std::int64_t>(prefix.size() + rest.size()) : 0;
    digits = grouped(digits, spec.grouping, spec.type && contains("boxX", {&spec.type, 1}) ? 4 : 3, least);
  }
  return aligned(spec, '>', prefix, digits.append(rest));
}

std::string printed(char conversion, bool alternate, std::int64_t precision, double number) {
  const std::string pattern = fmt::format("%{}.{}{}", alternate ? "#" : "", precision, conversion);
  std::string text(std::snprintf(nullptr, 0, pattern.c_str(), number), '\0');
  std::snprintf(text.data(), text.size() + 1, pattern.c_str(), number);
  return text;
}

/// Without a type: like 'g', but the result always looks like a float.
std::string general_float(double number, std::optional<std::int64_t> precision) {
  if (!precision || !std::isfinite(number)) return float_repr(number);
  const std::int64_t digits = std::max<std::int64_t>(*precision, 1);
  const std::string text = printed('g', false, digits, number);
  if (text.find_first_of(".e") != std::string::npos) return text;
  if (static_cast<std::int64_t>(text.size()) < digits) return text + ".0";
  const Strings parts = split(printed('e', true, digits - 1, number), "e");
  return fmt::format("{}e{}", rstrip(rstrip(parts[0], "0"), "."), parts[1]);
}

}  // namespace

std::optional<std::int64_t> take_number(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  if (digits.empty()) return std::nullopt;
  text.remove_prefix(digits.size());
  const auto number = parse_int(digits);
  if (!number) throw Error("too many digits in a format");
  check_text_size(*number);
  return number;
}

FormatSpec FormatSpec::parse(std::string_view text) {
  constexpr std::string_view alignments = "<>=^";
  const std::string_view whole = text;
  FormatSpec spec;
  const std::size_t second = offset_of_character(text, 1);
  const bool has_fill = second < text.size() && alignments.find(text[second]) != std::string_view::npos;
  if (has_fill) {
    spec.fill = text.substr(0, second);
    text.remove_prefix(second);
  }
  spec.align = take_one_of(text, alignments);
  spec.sign = take_one_of(text, "+- ");
  spec.alternate = take_one_of(text, "#");
  if (!has_fill && take_one_of(text, "0")) {
    spec.fill = "0";
    if (!spec.align) spec.align = '=';
  }
  spec.width = take_number(text).value_or(0);
  spec.grouping = take_one_of(text, ",_");
  const bool has_precision = take_one_of(text, ".");
  if (has_precision) spec.precision = take_number(text);
  spec.type = take_one_of(text, "bcdeEfFgGnosxX%");
  if (!text.empty() || has_precision != spec.precision.has_value()) throw Error("invalid format specifier '{}'", whole);
  return spec;
}

std::string FormatSpec::apply_to_text(std::string_view text) const {
  if (precision) text = text.substr(0, offset_of_character(text, *precision));
  FormatSpec spec = *this;
  if (align == '=') spec.align = '<';
  return aligned(spec, '<', "", text);
}

std::string FormatSpec::apply_to_int(const Value& whole) const {
  if (type == 'c') {
    const std::int64_t number = int_of(whole);
    if (number < 0 || number > 0x10FFFF) throw Error("{} is not the code of a character", number);
    return aligned(*this, '>', "", from_characters(std::u32string(1, static_cast<char32_t>(number))));
  }
  const char base = type && contains("boxX", {&type, 1}) ? type : 'd';
  const bool is_negative = number_of(whole) < 0;
  std::string digits = digits_of(whole, base == 'd' ? 10 : base == 'b' ? 2 : base == 'o' ? 8 : 16);
  if (base == 'X') digits = to_upper(digits);
  digits.insert(0, repeat("0", precision.value_or(0) - static_cast<std::int64_t>(digits.size())));
  return number_text(*this, is_negative, alternate && base != 'd' ? std::string{'0', base} : "", digits, "");
}

std::string FormatSpec::apply_to_float(double number) const {
  const double magnitude = std::abs(number);
  const std::int64_t places = precision.value_or(default_precision);
  const std::string text = type == 0     ? general_float(magnitude, precision)
                           : type == '%' ? printed('f', alternate, places, magnitude * 100) + "%"
                                         : printed(type == 'n' ? 'g' : type, alternate, places, magnitude);
  const std::size_t whole = std::min(text.find_first_not_of("0123456789"), text.size());
  return number_text(*this, std::signbit(number) && !std::isnan(number), "", text.substr(0, whole), text.substr(whole));
}

}  // namespace brine::jinja
