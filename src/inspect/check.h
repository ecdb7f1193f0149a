#pragma once

#include "inspect/compilation.h"

namespace brine::inspect {

/// Compiles pillar, the highstate and file templates for every minion. Gives {minions, states, errors, warnings,
/// unchecked, problems}, where each problem is a finding with the `minions` that it hits, the worst first.
Value check(Trees& trees, const Fleet& fleet, const Progress& progress);

/// The result of check() as a SARIF 2.1.0 log. Files under the current folder get relative addresses.
Value to_sarif(const Value& report);

}  // namespace brine::inspect
