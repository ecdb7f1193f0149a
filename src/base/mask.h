#pragma once

#include "base/value.h"

namespace brine {

/// A copy in which every string that is not empty is a row of stars. Keys, numbers and booleans still show.
Value masked(const Value& value);

}  // namespace brine
