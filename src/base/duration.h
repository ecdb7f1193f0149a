#pragma once

#include <optional>
#include <string_view>

namespace brine {

/// The seconds in a number that is followed by s, m, h, d or w, or by nothing for seconds.
std::optional<double> parse_duration(std::string_view text);

}  // namespace brine
