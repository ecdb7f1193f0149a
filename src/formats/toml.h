#pragma once

#include <string>
#include <string_view>

#include "base/value.h"

namespace brine::formats {

/// TOML 1.0. Dates and times are refused, since a Value has no such type and would write them back as strings.
Value parse_toml(std::string_view text);

/// Laid out as Salt's serializer does. TOML has no None, so an entry that is None is left out.
std::string write_toml(const Value& table);

}  // namespace brine::formats
