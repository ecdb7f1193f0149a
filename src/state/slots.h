#pragma once

#include "function/context.h"

namespace brine::state {

/// Whether `value`, or anything within it, is a string of the form "__slot__:salt:function(arguments).path ~ text".
bool has_slots(const Value& value);

/// A copy of `value` in which each slot is replaced by what its function returns now.
Value fill_slots(Context& context, const Value& value);

}  // namespace brine::state
