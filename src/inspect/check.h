#pragma once

#include "inspect/compilation.h"

namespace brine::inspect {

/// Compiles pillar, the highstate and file templates for every minion, and what the master runs for itself. Gives
/// {minions, states, errors, warnings, unchecked, problems}, where each problem is a finding with the `minions` that it
/// hits, the worst first. `earlier` findings join them.
Value check(Trees& trees, const Fleet& fleet, const Registry& runners, const Findings& earlier,
            const Progress& progress);

/// The same kind of report, of no minions, on the configuration of each daemon that has one in `folder`.
Value check_settings(const std::string& folder, const Registry& runners);

/// The result of check() as a SARIF 2.1.0 log. Files under the current folder get relative addresses.
Value to_sarif(const Value& report);

}  // namespace brine::inspect
