#pragma once

#include "state/graph.h"

namespace brine::state {

/// Flattens `high`, resolves the requisites and orders the states. With any `errors`, there is no order.
Graph build_graph(HighState high, const Registry& registry);

}  // namespace brine::state
