#pragma once

#include "state/high_state.h"

namespace brine::state {

/// Lets states change each other: applies `extend`, then `use` and the `_in` requisites, then `exclude`.
/// What cannot be applied is added to `high.errors`.
void amend(HighState& high);

}  // namespace brine::state
