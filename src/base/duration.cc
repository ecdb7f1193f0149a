#include "base/duration.h"

#include <cmath>

#include "base/text.h"

namespace brine {

std::optional<double> parse_duration(std::string_view text) {
  constexpr std::string_view units = "smhdw";
  constexpr double seconds_in[] = {1, 60, 3600, 86400, 604800};
  const std::size_t unit = text.empty() ? std::string_view::npos : units.find(text.back());
  const bool has_unit = unit != std::string_view::npos;
  const auto number = parse_float(has_unit ? text.substr(0, text.size() - 1) : text);
  if (!number || !std::isfinite(*number) || *number < 0) return std::nullopt;
  return *number * (has_unit ? seconds_in[unit] : 1);
}

}  // namespace brine
