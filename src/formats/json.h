#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/value.h"

namespace brine::formats {

Value parse_json(std::string_view text, const SourceMap& origin = {});

/// As Python's json.dumps().
struct JsonStyle {
  std::optional<int> indent{};  // one line without it
  bool sort_keys = false;
  bool ensure_ascii = false;
  bool compact = false;  // no space after ',' and ':'
};

std::string write_json(const Value& value, const JsonStyle& style = {});
/// Hands over the text in pieces as it is made, so that a long one is never in memory whole.
void write_json(const Value& value, const JsonStyle& style, const std::function<void(std::string_view)>& take);

}  // namespace brine::formats
