#include "state/lookahead.h"

#include <algorithm>

#include "base/text.h"
#include "state/slots.h"
#include "state/verdict.h"

namespace brine::state {
namespace {

bool is_plain(const LowState& state) {
  static const Strings run_options = global_argument_names();
  const Dict arguments = own_arguments(state);
  return !has_slots(state.name) && std::none_of(arguments.begin(), arguments.end(), [](const Dict::Entry& entry) {
    return contains(run_options, entry.key.str()) || has_slots(entry.value);
  });
}

/// Its requisites have all ended, and neither hold it back nor make it react.
bool is_sure_to_run(const Lookahead::Turn& turn, std::size_t node) {
  const std::vector<Edge>& needs = turn.graph->nodes[node].needs;
  const auto has_ended = [&](const Edge& edge) { return (*turn.results)[edge.node].has_value(); };
  if (turn.graph->nodes[node].is_dry_run || !std::all_of(needs.begin(), needs.end(), has_ended)) return false;
  const Verdict verdict = judge_requisites(*turn.graph, node, *turn.results);
  return !verdict.skipped && verdict.triggers.empty();
}

}  // namespace

const LowState* Lookahead::current() const {
  return turn.graph != nullptr ? &turn.graph->state_of(turn.graph->run_order[turn.number]) : nullptr;
}

std::vector<const LowState*> Lookahead::upcoming(std::size_t most) const {
  std::vector<const LowState*> states;
  if (turn.graph == nullptr) return states;
  const std::vector<std::size_t>& order = turn.graph->run_order;
  for (std::size_t number = turn.number + 1; number < order.size() && states.size() < most; ++number)
    states.push_back(&turn.graph->state_of(order[number]));
  return states;
}

std::vector<const LowState*> Lookahead::plain_neighbours() const {
  std::vector<const LowState*> states;
  if (!turn.is_steady) return states;
  for (std::size_t number = turn.number; number < turn.graph->run_order.size(); ++number) {
    const std::size_t node = turn.graph->run_order[number];
    const LowState& state = turn.graph->state_of(node);
    if (state.full_function() != current()->full_function() || !is_plain(state) || !is_sure_to_run(turn, node)) break;
    states.push_back(&state);
  }
  return states;
}

Dict own_arguments(const LowState& state) {
  Dict own;
  for (const auto& [name, value] : state.arguments) {
    const bool asks_to_share = name == "aggregate" && value.truthy();
    if (name != "order" && !asks_to_share && !lists_references(name.as_string())) own.set(name, value);
  }
  return own;
}

}  // namespace brine::state
