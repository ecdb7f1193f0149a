#pragma once

#include "inspect/compilation.h"

namespace brine::inspect {

/// Reports each compiled state whose function Brine lacks or whose arguments it would refuse or ignore.
void check_state_calls(Compilation& compilation);

}  // namespace brine::inspect
