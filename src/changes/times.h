#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace brine::changes {

/// As in 2030-01-31T12:00:00Z.
std::string iso_time(std::int64_t time);
/// Takes that, or one with another zone or none, or with less of the time of day, or a span before `now` such as "2h".
/// With `to_its_end`, a day or a minute means its last second.
std::optional<std::int64_t> parse_time(const std::string& text, std::int64_t now, bool to_its_end = false);

}  // namespace brine::changes
