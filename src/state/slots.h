#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "function/context.h"

namespace brine::state {

/// Whether `value`, or anything within it, is a string of the form "__slot__:salt:function(arguments).path ~ text".
bool has_slots(const Value& value);

/// The call that a slot makes.
struct Slot {
  std::string function;
  Args args;
  std::string path;  // into the result
  std::optional<std::string> suffix;

  /// Throws for a malformed one. Salt would use its text as the argument, and so make a file of that name, say.
  static Slot parse(std::string_view text);
};

bool is_slot(const Value& value);

/// A copy of `value` in which each slot is replaced by what its function returns now.
Value fill_slots(Context& context, const Value& value);

}  // namespace brine::state
