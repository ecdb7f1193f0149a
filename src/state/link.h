#pragma once

#include "state/graph.h"

namespace brine::state {

/// Fills `nodes` from the requisites of `states`, or adds an Error for each state that names what is not there.
void link_graph(Graph& graph, const HighState& high);

}  // namespace brine::state
