#pragma once

#include "function/context.h"
#include "os/timeline.h"
#include "state/low_state.h"

namespace brine::state {

/// A state's ID, with its function and its place. An ID may be a command line or be made from pillar, so that of a
/// hidden state is stars, and so is each value of the pillar in one that a template wrote.
os::WorkLabel timeline_label(Context& context, const LowState& state);

}  // namespace brine::state
