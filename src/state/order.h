#pragma once

#include "state/graph.h"

namespace brine::state {

/// Fills `run_order` and gives each state its final `order` argument, or adds an Error that shows a cycle.
void order_graph(Graph& graph);

}  // namespace brine::state
