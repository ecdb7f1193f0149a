#pragma once

#include "inspect/calls.h"

namespace brine::inspect {

/// Renders each file of the master's `reactor` setting for an unknown event, and checks its actions.
void check_reactors(CallChecker& calls, const Value& setting);

}  // namespace brine::inspect
