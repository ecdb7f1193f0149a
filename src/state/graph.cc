#include "state/graph.h"

namespace brine::state {

void Graph::keep_only(const std::vector<std::size_t>& wanted) {
  std::vector<bool> kept(nodes.size());
  for (const std::size_t node : wanted) kept[node] = true;
  for (auto node = run_order.rbegin(); node != run_order.rend(); ++node) {
    if (!kept[*node]) continue;
    for (const Edge& edge : nodes[*node].needs) kept[edge.node] = true;
  }
  std::erase_if(run_order, [&](std::size_t node) { return !kept[node]; });
}

}  // namespace brine::state
