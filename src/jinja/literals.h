#pragma once

#include <string>
#include <string_view>

#include "base/value.h"

namespace brine::jinja {

// Each reads the literal that starts at `at` in `text`, which is a prefix of `source`, and moves `at` past it.
Value read_string(const Source& source, std::string_view text, std::size_t& at, std::string_view newline);
Value read_number(const Source& source, std::string_view text, std::size_t& at);

/// `text` with `newline` for every kind of line end.
std::string with_newlines(std::string_view text, std::string_view newline);

}  // namespace brine::jinja
