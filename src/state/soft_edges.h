#pragma once

#include "state/graph.h"

namespace brine::state {

/// Drops each soft edge that lies on a cycle. There are two kinds:
///  - From a requisite that names an SLS, to a state that is only in a file that this SLS includes. When two files
///    include each other and one requires the other as a whole, it would wait for itself.
///  - From the dry run for a `prereq`, to what its state needs. That may be the very state that waits for the dry run.
void drop_circular_soft_edges(Graph& graph);

}  // namespace brine::state
