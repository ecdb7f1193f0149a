#include "state/soft_edges.h"

#include <algorithm>
#include <cstdint>

namespace brine::state {
namespace {

constexpr std::size_t unassigned = SIZE_MAX;

/// The nodes in the order in which a depth-first walk along `needs` finishes them.
std::vector<std::size_t> finishing_order(const Graph& graph) {
  std::vector<std::size_t> finished;
  std::vector<bool> seen(graph.nodes.size());
  std::vector<std::pair<std::size_t, std::size_t>> path;  // a node, and how many of its edges were followed
  for (std::size_t root = 0; root < graph.nodes.size(); ++root) {
    if (!seen[root]) path.emplace_back(root, 0);
    while (!path.empty()) {
      const auto [node, followed] = path.back();
      seen[node] = true;
      if (followed == graph.nodes[node].needs.size()) {
        finished.push_back(node);
        path.pop_back();
        continue;
      }
      ++path.back().second;
      if (const std::size_t next = graph.nodes[node].needs[followed].node; !seen[next]) path.emplace_back(next, 0);
    }
  }
  return finished;
}

/// Kosaraju's algorithm: two nodes get the same number when each can reach the other.
std::vector<std::size_t> components(const Graph& graph) {
  std::vector<std::size_t> component(graph.nodes.size(), unassigned);
  const std::vector<std::size_t> finished = finishing_order(graph);
  for (auto root = finished.rbegin(); root != finished.rend(); ++root) {
    for (std::vector<std::size_t> pending = {*root}; !pending.empty();) {
      const std::size_t node = pending.back();
      pending.pop_back();
      if (component[node] != unassigned) continue;
      component[node] = *root;
      for (const Edge& edge : graph.nodes[node].needed_by) pending.push_back(edge.node);
    }
  }
  return component;
}

}  // namespace

void drop_circular_soft_edges(Graph& graph) {
  const auto has_such_edge = [](const Node& node) {
    return std::any_of(node.needs.begin(), node.needs.end(), [](const Edge& edge) { return edge.is_soft; });
  };
  if (std::none_of(graph.nodes.begin(), graph.nodes.end(), has_such_edge)) return;
  const std::vector<std::size_t> component = components(graph);
  for (std::size_t node = 0; node < graph.nodes.size(); ++node) {
    const auto is_circular = [&](const Edge& edge) { return edge.is_soft && component[edge.node] == component[node]; };
    std::erase_if(graph.nodes[node].needs, is_circular);
    std::erase_if(graph.nodes[node].needed_by, is_circular);
  }
}

}  // namespace brine::state
