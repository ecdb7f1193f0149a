#pragma once

#include "function/context.h"

namespace brine::modules {

/// Copies the tree's Python from the file server, as a state run does first, and renews grains and pillar if their code
/// has changed. `kinds` are names such as "modules", or "all".
void sync_before_run(Context& context, const Strings& kinds, const std::string& saltenv);

/// For the runners. `choices` may have `saltenv`, `allowed` and `denied`.
Value sync_on_master(Context& context, const std::string& kind, const Dict& choices);

}  // namespace brine::modules
