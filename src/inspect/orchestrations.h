#pragma once

#include "function/registry.h"
#include "inspect/compilation.h"

namespace brine::inspect {

/// Checks the `named` orchestrations, those that they start, and every other SLS that has a `salt.*` state. Their
/// grains and pillar are unknown.
Findings check_orchestrations(Trees& trees, const Registry& runners, std::vector<render::Assignment> named);

}  // namespace brine::inspect
