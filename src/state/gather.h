#pragma once

#include <vector>

#include "function/context.h"
#include "render/top_file.h"
#include "state/high_state.h"

namespace brine::state {

/// Renders the assigned SLS files and all that they include, each once. What goes wrong is in the result's `errors`.
HighState gather_sls(Context& context, const std::vector<render::Assignment>& assignments);

/// The same for data that is already rendered, as `state.single` and `state.high` have.
HighState gather_document(Context& context, const Value& document, const std::string& sls);

}  // namespace brine::state
