#include "state/build_graph.h"

#include "os/timeline.h"
#include "state/link.h"
#include "state/order.h"
#include "state/soft_edges.h"

namespace brine::state {

Graph build_graph(HighState high, const Registry& registry) {
  const os::Timed timed("ordering states");
  Graph graph;
  if (high.errors.empty()) graph.states = flatten(high, registry);
  graph.errors = std::move(high.errors);
  graph.passed_over = std::move(high.passed_over);
  if (graph.errors.empty()) link_graph(graph, high);
  if (!graph.errors.empty()) return graph;
  drop_circular_soft_edges(graph);
  order_graph(graph);
  return graph;
}

}  // namespace brine::state
