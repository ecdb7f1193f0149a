#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "state/call.h"
#include "state/graph.h"

namespace brine::state {

/// What a run will do after the state at hand, for a module that asks or changes something for several states at
/// once. It is a cache of the Context, and sees nothing outside a state's turn.
class Lookahead {
 public:
  struct Turn {
    const Graph* graph = nullptr;
    const std::vector<std::optional<Result>>* results = nullptr;  // by node
    std::size_t number = 0;                                       // in `run_order`
    /// Whether nothing is at work beside this state, and no failure ends the run unless its state says so.
    bool is_steady = false;
    /// How many of the next states have had their work done in this turn. The run must not end before they report it.
    std::size_t served = 0;
  };

  Turn turn;

  /// Null outside a turn.
  const LowState* current() const;
  /// Up to `most` of the states that come next, whether or not they will be skipped.
  std::vector<const LowState*> upcoming(std::size_t most) const;
  /// The state at hand and those directly after it that are sure to be called, in this order, with the same function,
  /// however each of them ends. None has a guard, a slot or another option that the runner acts on.
  std::vector<const LowState*> plain_neighbours() const;
};

/// What a state gives its function: its arguments without `order` and the requisites.
Dict own_arguments(const LowState& state);

}  // namespace brine::state
