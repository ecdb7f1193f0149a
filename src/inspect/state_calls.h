#pragma once

#include "inspect/calls.h"

namespace brine::inspect {

/// Reports each compiled state whose function Brine lacks or whose arguments it would refuse or ignore, and
/// likewise each call that a state names: in a guard or a slot, through `module.run`, or in an orchestration.
void check_state_calls(CallChecker& calls);

}  // namespace brine::inspect
