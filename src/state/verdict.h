#pragma once

#include <optional>
#include <string>
#include <vector>

#include "state/call.h"
#include "state/graph.h"

namespace brine::state {

/// What the requisites of a state make of it.
struct Verdict {
  /// The result of a state that is not to run.
  std::optional<Outcome> skipped{};
  /// The watched states that changed.
  std::vector<std::size_t> triggers{};
};

/// `results` has an entry for each node, filled for all that `node` needs.
Verdict judge_requisites(const Graph& graph, std::size_t node, const std::vector<std::optional<Result>>& results);

}  // namespace brine::state
