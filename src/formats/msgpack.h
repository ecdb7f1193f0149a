#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/value.h"

namespace brine::formats {

enum class MsgpackDialect {
  raw,    // Salt's network form: no bin type and no str8; what is valid UTF-8 is read as text, the rest as bytes
  typed,  // text and bytes are told apart
};

/// Refuses data that is truncated, followed by more, nested too deeply, or declares more than it holds. One byte can
/// become a whole Value, so `max_values` is what bounds the memory that a stranger's data takes.
Value parse_msgpack(std::string_view data, MsgpackDialect dialect = MsgpackDialect::raw,
                    std::size_t max_values = SIZE_MAX);
std::string write_msgpack(const Value& value, MsgpackDialect dialect = MsgpackDialect::raw);

}  // namespace brine::formats
