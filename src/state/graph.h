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
  /// The requisite names an SLS, and the other state is only in a file that this SLS includes.
  bool through_include = false;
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

  const LowState& state_of(std::size_t node) const { return states[nodes[node].state]; }
  /// Leaves in `run_order` only these nodes and what they need.
  void keep_only(const std::vector<std::size_t>& wanted);
};

/// Flattens `high`, resolves the requisites and orders the states. With any `errors`, there is no order.
Graph build_graph(HighState high, const Registry& registry);

/// Drops each `through_include` edge that lies on a cycle. When two files include each other and one requires the
/// other as a whole, it would otherwise wait for itself.
void drop_circular_include_edges(Graph& graph);

/// Fills `run_order` and gives each state its final `order` argument, or adds an Error that shows a cycle.
void order_graph(Graph& graph);

}  // namespace brine::state
