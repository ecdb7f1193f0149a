#pragma once

#include <cstddef>
#include <vector>

#include "state/low_state.h"
#include "state/requisite.h"

namespace brine::state {

/// That one node must wait for another.
struct Edge {
  std::size_t node;  // at the other end
  Requisite kind;
  Pos pos;  // of the requisite's item
  /// Dropped if it lies on a cycle; see state/soft_edges.h.
  bool is_soft = false;
};

/// One turn in a run: a state or, for the target of a `prereq`, its dry run beforehand.
struct Node {
  std::size_t state;
  bool is_dry_run = false;
  std::vector<Edge> needs{};
  std::vector<Edge> needed_by{};
  /// The states whose changes call its `mod_watch` at the end of the run. They do not affect the order.
  std::vector<Edge> listens_to{};
};

/// States, the requisites between them, and the order in which they run.
struct Graph {
  std::vector<LowState> states;
  /// Node i is state i; the dry runs follow.
  std::vector<Node> nodes;
  /// Nodes, each after all that it needs. Of those that are ready, the next is the one with the lowest `order`, where a
  /// state borrows the order of one that directly needs it, if that is lower.
  std::vector<std::size_t> run_order;
  Errors errors;
  Errors passed_over;

  const LowState& state_of(std::size_t node) const { return states[nodes[node].state]; }
  /// Leaves in `run_order` only these nodes and what they need.
  void keep_only(const std::vector<std::size_t>& wanted);
};

}  // namespace brine::state
