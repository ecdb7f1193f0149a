#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/value.h"
#include "jinja/operators.h"

/// Integers beyond 64 bits, as in `grains.id | md5 | int(base=16) % 60`. They exist only while a template computes:
/// a result that fits is an ordinary int again, and one that is written as data becomes a string of its digits.
namespace brine::jinja {

bool is_big(const Value& value);
/// Of any size; a bool too.
inline bool is_whole(const Value& value) { return value.is_int() || value.is_bool() || is_big(value); }

/// Nothing unless all of `digits`, after an optional minus, are digits of that base.
std::optional<Value> whole_from_digits(std::string_view digits, int base);
/// Without a sign, in lower case.
std::string digits_of(const Value& whole, int base);

/// Any operator but `divide`, a zero divisor or a negative power.
Value calculate_wholes(Operator op, const Value& left, const Value& right);
int compare_wholes(const Value& left, const Value& right);

}  // namespace brine::jinja
