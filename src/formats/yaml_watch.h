#pragma once

#include <functional>
#include <string_view>

#include "base/value.h"

namespace brine::formats {

/// Told of each unquoted scalar that is not read as a string.
using TypingWatcher = std::function<void(std::string_view written, const Value& value)>;

/// parse_yaml(), with a watcher unless that is empty.
Value parse_watched_yaml(std::string_view text, const SourceMap& origin, const TypingWatcher& watcher);

}  // namespace brine::formats
