#pragma once

#include "base/value.h"

namespace brine::jinja {

/// Python's `pattern % operand`.
Value percent_format(const Value& pattern, const Value& operand);
/// Python's `pattern.format(*args, **kwargs)`.
Value brace_format(const Value& pattern, const Args& args);

}  // namespace brine::jinja
