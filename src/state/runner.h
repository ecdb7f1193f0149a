#pragma once

#include <functional>

#include "function/context.h"
#include "state/graph.h"

namespace brine::state {

struct RunOptions {
  bool dry_run = false;
  /// Renews the pillar after a state that has `reload_pillar`.
  std::function<void()> reload_pillar{};
  /// Asked before each state, and may take its time. On a no, the run ends with the results so far.
  std::function<bool(const LowState&)> may_start{};
};

/// Runs the states of a graph that has no errors. Returns Salt's dict from each state's tag to its result.
Value run_states(Context& context, const Graph& graph, const RunOptions& options);

}  // namespace brine::state
