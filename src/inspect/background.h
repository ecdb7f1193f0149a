#pragma once

#include "function/salt_names.h"
#include "inspect/calls.h"

/// What the daemons run with nobody watching, so that a mistake in it shows only in their logs.
namespace brine::inspect {

/// `kind` says whether its jobs are a minion's functions or a master's runners.
void check_schedule(CallChecker& calls, const Value& schedule, NameKind kind, const Dict& named_times = {});

void check_mine_functions(CallChecker& calls, const Value& functions);

}  // namespace brine::inspect
