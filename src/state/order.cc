// The run order of Salt 3008: a topological sort that always takes the ready state of the lowest rank.

#include "state/order.h"

#include <algorithm>
#include <queue>
#include <tuple>

namespace brine::state {
namespace {

/// How far beyond every numbered state `last` lies.
constexpr std::int64_t distance_to_last = 1'000'000;
/// Each of `names` runs this much later than the one before.
constexpr double names_in_one_order = 10000;

bool is_valid_order(const Value& order) {
  return order.is_number() || order.is_bool() || order.is_none() || order == Value("first") || order == Value("last");
}

/// Turns what `order` says into numbers.
class Orders {
 public:
  explicit Orders(const std::vector<LowState>& states) {
    for (const LowState& state : states) {
      const Value& order = state.arguments.get("order");
      if (order.is_int() && order.as_int() >= unnumbered_)
        unnumbered_ = std::min<std::int64_t>(order.as_int(), 1LL << 52) + 100;
    }
  }

  Value declared(const LowState& state) const {
    const Value& order = state.arguments.get("order");
    if (order.is_number() || order.is_bool()) return order;
    if (order == Value("first")) return 0;
    return order == Value("last") ? unnumbered_ + distance_to_last : unnumbered_;
  }

  /// Negative numbers count back from `last`.
  Value final(const LowState& state) const {
    Value order = declared(state);
    if (state.place_in_names != 0) order = order.as_float() + state.place_in_names / names_in_one_order;
    if (order.as_float() >= 0) return order;
    const std::int64_t last = unnumbered_ + distance_to_last;
    return order.is_float() ? Value(order.as_float() + static_cast<double>(last)) : Value(order.as_int() + last);
  }

 private:
  std::int64_t unnumbered_ = 1;
};

struct Rank {
  double borrowed;
  double own;
};

/// A dependent lends its order unless one that was declared before it is tied by a stronger kind of requisite.
double lowest_order_of_dependents(const Graph& graph, std::size_t node, const std::vector<double>& declared,
                                  double own) {
  Requisite strongest = Requisite::onfail;
  for (const Edge& edge : graph.nodes[node].needed_by) {
    if (edge.kind < strongest) continue;
    strongest = edge.kind;
    own = std::min(own, declared[graph.nodes[edge.node].state]);
  }
  return own;
}

std::vector<Rank> rank_nodes(Graph& graph) {
  const Orders orders(graph.states);
  std::vector<double> declared;
  for (LowState& state : graph.states) {
    if (const Value& order = state.arguments.get("order"); !is_valid_order(order)) {
      graph.passed_over.push_back(
          Error(order.pos(),
                "the order of '{}' must be a number, 'first' or 'last', not {}, so it runs after the numbered states",
                state.id, order.repr()));
    }
    declared.push_back(orders.declared(state).as_float());
    state.arguments.set("order", orders.final(state));
  }
  std::vector<Rank> ranks;
  for (std::size_t node = 0; node < graph.nodes.size(); ++node) {
    const double own = graph.state_of(node).arguments.get("order").as_float();
    ranks.push_back({lowest_order_of_dependents(graph, node, declared, own), own});
  }
  return ranks;
}

/// Every node that still waits needs another that does, so following them must come round.
Error describe_cycle(const Graph& graph, const std::vector<std::size_t>& waiting_for) {
  const auto still_waits = [&](const Edge& edge) { return waiting_for[edge.node] > 0; };
  std::vector<const Edge*> leaving(graph.nodes.size());
  std::size_t start =
      std::find_if(waiting_for.begin(), waiting_for.end(), [](auto count) { return count > 0; }) - waiting_for.begin();
  while (!leaving[start]) {
    const std::vector<Edge>& needs = graph.nodes[start].needs;
    leaving[start] = &*std::find_if(needs.begin(), needs.end(), still_waits);
    start = leaving[start]->node;
  }

  const auto label = [&](std::size_t node) {
    return fmt::format("{}: {}", graph.state_of(node).module, graph.state_of(node).id);
  };
  std::string path = label(start);
  std::vector<std::size_t> members;
  for (std::size_t node = start; members.empty() || node != start; node = leaving[node]->node) {
    members.push_back(node);
    path += " -> " + label(leaving[node]->node);
  }
  Error error(leaving[start]->pos, "Recursive requisites were found: {}", path);
  for (const std::size_t node : members) {
    const Edge& edge = *leaving[node];
    error.note(edge.pos, "[{}] in SLS '{}' waits for [{}] by {}", label(node), graph.state_of(node).sls,
               label(edge.node), name_of(edge.kind));
  }
  return error;
}

}  // namespace

void order_graph(Graph& graph) {
  const std::vector<Rank> ranks = rank_nodes(graph);
  const auto tie_breaker = [&](std::size_t node) {
    const LowState& state = graph.state_of(node);
    return std::pair(state.module + state.name.str() + state.function, state.tag());
  };
  const auto runs_later = [&](std::size_t left, std::size_t right) {
    const auto ours = std::tie(ranks[left].borrowed, ranks[left].own);
    const auto theirs = std::tie(ranks[right].borrowed, ranks[right].own);
    return ours != theirs ? ours > theirs : tie_breaker(left) > tie_breaker(right);
  };

  std::priority_queue<std::size_t, std::vector<std::size_t>, decltype(runs_later)> ready(runs_later);
  std::vector<std::size_t> waiting_for;
  for (const Node& node : graph.nodes) {
    if (node.needs.empty()) ready.push(waiting_for.size());
    waiting_for.push_back(node.needs.size());
  }
  while (!ready.empty()) {
    const std::size_t node = graph.run_order.emplace_back(ready.top());
    ready.pop();
    for (const Edge& edge : graph.nodes[node].needed_by) {
      if (--waiting_for[edge.node] == 0) ready.push(edge.node);
    }
  }
  if (graph.run_order.size() == graph.nodes.size()) return;
  graph.run_order.clear();
  graph.errors.push_back(describe_cycle(graph, waiting_for));
}

}  // namespace brine::state
