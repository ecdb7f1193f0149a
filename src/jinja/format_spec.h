#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/value.h"

namespace brine::jinja {

/// Python's format specification, such as "*>+10,.2f". A zero means that a part is left out.
struct FormatSpec {
  std::string fill = " ";
  char align = 0;
  char sign = 0;
  bool alternate = false;
  std::int64_t width = 0;
  char grouping = 0;
  std::optional<std::int64_t> precision;  // for an integer, the least number of digits
  char type = 0;

  static FormatSpec parse(std::string_view text);

  std::string apply_to_text(std::string_view text) const;
  std::string apply_to_int(const Value& whole) const;
  std::string apply_to_float(double number) const;
};

/// Removes the digits that `text` starts with, and gives their value.
std::optional<std::int64_t> take_number(std::string_view& text);

}  // namespace brine::jinja
