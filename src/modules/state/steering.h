#pragma once

#include <string>

#include "function/context.h"

namespace brine::modules {

/// Waits for as long as `state.pause` holds this job before the state `id`. False when `state.soft_kill` ends it there.
bool may_start_state(Context& context, const std::string& id);
/// Whether the run is to pause or to end before some state.
bool is_steered(Context& context);
/// For the end of a run.
void forget_pauses(Context& context);

}  // namespace brine::modules
