#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>

#include "base/digest.h"
#include "base/text.h"
#include "jinja/big_integer.h"
#include "jinja/builtins.h"
#include "jinja/characters.h"
#include "jinja/objects.h"
#include "jinja/operators.h"

namespace brine::jinja {
namespace {

/// Nothing when an underscore is not between two digits.
std::optional<std::string> without_underscores(std::string_view text) {
  const auto is_digit = [&](std::size_t at) {
    return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at]));
  };
  for (std::size_t at = text.find('_'); at != std::string_view::npos; at = text.find('_', at + 1)) {
    if (!is_digit(at - 1) || !is_digit(at + 1)) return std::nullopt;
  }
  return replace_all(text, "_", "");
}

std::optional<double> float_from(const Value& value) {
  require_defined(value);
  if (is_numeric(value) || is_big(value)) return number_of(value);
  return value.is_string() || value.is_bytes() ? python_float(value.as_string()) : std::nullopt;
}

Value to_int(Call& call) {
  const auto [value, fallback, base] = call.bind({"value", {"default", 0}, {"base", 10}});
  if (is_whole(value)) return value.is_bool() ? Value(value.as_int()) : value;
  if (value.is_string()) {
    if (const auto number = python_int(value.as_string(), static_cast<int>(int_of(base)))) return *number;
  }
  const std::optional<double> number = float_from(value);
  return number && std::isfinite(*number) ? *python_int(fmt::format("{:.0f}", std::trunc(*number))) : fallback;
}

Value to_float(Call& call) {
  const auto [value, fallback] = call.bind({"value", {"default", 0.0}});
  const std::optional<double> number = float_from(value);
  return number ? Value(*number) : fallback;
}

Value absolute(Call& call) {
  const Value value = call.only();
  return calculate(Operator::multiply, value, std::signbit(number_of(value)) ? -1 : 1);
}

/// Python's round(), which sends an exact half to the even neighbour.
Value rounded(const Value& value, std::int64_t places) {
  constexpr std::int64_t beyond_any_double = 400;
  places = std::clamp(places, -beyond_any_double, beyond_any_double);
  if (!std::isfinite(number_of(value)) || (!value.is_float() && places >= 0))
    return calculate(Operator::multiply, value, 1);
  if (places >= 0) return *python_float(fmt::format("{:.{}f}", value.as_float(), places));
  const long double unit = std::pow(10.0L, -places);
  const auto nearest = static_cast<double>(std::nearbyint(number_of(value) / unit) * unit);
  return value.is_float() ? Value(nearest) : Value(truncate_to_int(nearest));
}

Value round(Call& call) {
  const auto [value, places, method] = call.bind({"value", {"precision", 0}, {"method", "common"}});
  if (method == "common") return rounded(value, int_of(places));
  if (method != "ceil" && method != "floor") throw Error("the method of round() must be common, ceil or floor");
  const double unit = std::pow(10.0, number_of(places));
  const double scaled = number_of(value) * unit;
  return ((method == "ceil" ? std::ceil(scaled) : std::floor(scaled)) + 0.0) / unit;  // the sum turns -0 into 0
}

Value file_size(Call& call) {
  constexpr std::string_view prefixes = "KMGTPEZY";
  const auto [value, binary] = call.bind({"value", {"binary", false}});
  const std::optional<double> bytes = float_from(value);
  if (!bytes) throw Error("filesizeformat() needs a number, not {}", value.repr());
  const double base = binary.truthy() ? 1024 : 1000;
  if (*bytes == 1) return "1 Byte";
  if (*bytes < base) return fmt::format("{} Bytes", truncate_to_int(*bytes));
  std::size_t step = 0;
  while (step + 1 < prefixes.size() && *bytes >= std::pow(base, step + 2)) ++step;
  return fmt::format("{:.1f} {}{}", base * *bytes / std::pow(base, step + 2),
                     step == 0 && !binary.truthy() ? 'k' : prefixes[step], binary.truthy() ? "iB" : "B");
}

}  // namespace

std::optional<Value> python_int(std::string_view text, int base) {
  constexpr int largest_base = 36;
  text = trim(text);
  const std::string sign = text.starts_with('-') ? "-" : "";
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  const std::string prefix = to_lower(text.substr(0, 2));
  const int prefixed_base = prefix == "0x" ? 16 : prefix == "0o" ? 8 : prefix == "0b" ? 2 : 0;
  if (prefixed_base != 0 && (base == 0 || base == prefixed_base)) {
    base = prefixed_base;
    text.remove_prefix(text.substr(2).starts_with('_') ? 3 : 2);
  }
  const auto digits = without_underscores(text);
  if (!digits || text.starts_with('-') || text.starts_with('+') || base < 0 || base == 1 || base > largest_base) {
    return std::nullopt;
  }
  return whole_from_digits(sign + *digits, base == 0 ? 10 : base);
}

std::optional<double> python_float(std::string_view text) {
  const auto digits = without_underscores(trim(text));
  if (!digits || digits->empty() || digits->find_first_of("xX(") != std::string::npos) return std::nullopt;
  char* end = nullptr;
  const double number = std::strtod(digits->c_str(), &end);
  return end == digits->c_str() + digits->size() ? std::optional(number) : std::nullopt;
}

std::uint64_t random_below(std::uint64_t bound) {
  std::uint64_t number = 0;
  std::memcpy(&number, random_bytes(sizeof number).data(), sizeof number);
  return number % bound;
}

void add_number_filters(NativeTable& filters) {
  filters.add(
      {{"abs", absolute}, {"filesizeformat", file_size}, {"float", to_float}, {"int", to_int}, {"round", round}});
}

}  // namespace brine::jinja
