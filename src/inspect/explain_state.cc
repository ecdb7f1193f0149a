#include <algorithm>

#include "base/text.h"
#include "inspect/explain.h"
#include "inspect/provenance.h"

namespace brine::inspect {
namespace {

using state::Edge;
using state::Graph;
using state::LowState;

class StateExplainer {
 public:
  explicit StateExplainer(const Compilation& compilation)
      : compilation_(compilation),
        trace_(compilation.state_trace),
        graph_(compilation.graph),
        turn_of_(graph_.states.size()) {
    for (const std::size_t node : graph_.run_order) {
      if (graph_.nodes[node].is_dry_run) continue;
      sequence_.push_back(node);
      turn_of_[node] = sequence_.size();
    }
    for (std::size_t index = 0; graph_.run_order.empty() && index < graph_.states.size(); ++index)
      sequence_.push_back(index);
  }

  /// In the order of the run or, when errors leave none, as declared.
  const std::vector<std::size_t>& sequence() const { return sequence_; }

  Dict summary(std::size_t index) const {
    const LowState& state = graph_.states[index];
    return {{"turn", turn_of_[index] == 0 ? Value() : Value(turn_of_[index])},
            {"id", state.id},
            {"function", state.full_function()},
            {"name", state.name},
            {"sls", state.sls},
            {"at", place_of(state.id.pos())}};
  }

  Dict details(std::size_t index) const {
    const LowState& state = graph_.states[index];
    const auto sls = std::find_if(trace_.files.begin(), trace_.files.end(),
                                  [&](const auto& file) { return file.name == state.sls; });
    Dict all = summary(index);
    all.update({{"conditions", conditions_around(trace_, state.pos)},
                {"route", route_of(trace_, sls == trace_.files.end() ? nullptr : &*sls)},
                {"extended_at", extensions_of(state)},
                {"arguments", arguments_of(state)}});
    if (turn_of_[index] != 0) all.set("order", order_of(index));
    return all;
  }

 private:
  const state::Block* block_of(const LowState& state) const {
    const auto& blocks = compilation_.blocks;
    const auto found =
        std::find_if(blocks.begin(), blocks.end(), [&](const auto& block) { return block.id == state.id; });
    return found == blocks.end() ? nullptr : &*found;
  }

  List extensions_of(const LowState& state) const {
    List places;
    if (const state::Block* block = block_of(state)) {
      for (const Pos pos : block->extended_at) places.push_back(place_of(pos));
    }
    return places;
  }

  /// Requisites are left to the order, which shows what they resolve to.
  List arguments_of(const LowState& state) const {
    const auto describe = [&](const Value& name, const Value& value) {
      const bool is_plain = value.pos() == state.id.pos();
      List conditions = conditions_around(trace_, value.pos());
      const List shared = conditions_around(trace_, state.pos);
      std::erase_if(conditions, [&](const Value& one) {
        return is_plain || std::find(shared.begin(), shared.end(), one) != shared.end();
      });
      return Dict{
          {"name", name}, {"value", value}, {"at", place_of(value.pos())}, {"conditions", std::move(conditions)}};
    };
    List arguments = {describe("name", state.name)};
    for (const auto& [name, value] : state.arguments) {
      if (name != "order" && !state::lists_references(name.str())) arguments.emplace_back(describe(name, value));
    }
    return arguments;
  }

  /// The `order` that the author gave it, if any.
  const Value* written_order(const LowState& state) const {
    const state::Block* block = block_of(state);
    if (!block) return nullptr;
    for (const state::Declaration& declaration : block->declarations) {
      const Value* order = declaration.module == state.module ? declaration.find("order") : nullptr;
      if (order && order->pos()) return order;
    }
    return nullptr;
  }

  List ties(const std::vector<Edge>& edges, std::size_t self) const {
    List all;
    for (const Edge& edge : edges) {
      const std::size_t other = graph_.nodes[edge.node].state;
      if (other != self)
        all.emplace_back(
            Dict{{"requisite", name_of(edge.kind)}, {"at", place_of(edge.pos)}, {"state", summary(other)}});
    }
    return all;
  }

  double number_of(std::size_t index) const { return graph_.states[index].arguments.get("order").as_float(); }

  Dict order_of(std::size_t index) const {
    const state::Node& node = graph_.nodes[index];
    const std::size_t turn = turn_of_[index];
    const auto by_number = [&](std::size_t other) { return number_of(other) < number_of(index); };
    const Value* written = written_order(graph_.states[index]);
    return {{"of", sequence_.size()},
            {"written", written ? Value(Dict{{"value", *written}, {"at", place_of(written->pos())}}) : Value()},
            {"turn_without_requisites", 1 + std::count_if(sequence_.begin(), sequence_.end(), by_number)},
            {"previous", turn > 1 ? Value(summary(sequence_[turn - 2])) : Value()},
            {"waits_for", ties(node.needs, index)},
            {"needed_by", ties(node.needed_by, index)},
            {"listens_to", ties(node.listens_to, index)}};
  }

  const Compilation& compilation_;
  const Trace& trace_;
  const Graph& graph_;
  std::vector<std::size_t> sequence_;
  std::vector<std::size_t> turn_of_;  // from 1; 0 when there is no order
};

bool is_called(const LowState& state, const std::string& id) { return state.id.str() == id || state.name.str() == id; }

/// Marks the nodes that `edges` lead to from those that are called `id`.
void mark_reachable(const Graph& graph, const std::string& id, std::vector<Edge> state::Node::*edges,
                    std::vector<bool>& shown) {
  std::vector<bool> reached(graph.nodes.size());
  std::vector<std::size_t> waiting;
  for (std::size_t node = 0; node < graph.nodes.size(); ++node) {
    if (id.empty() || is_called(graph.state_of(node), id)) waiting.push_back(node);
  }
  while (!waiting.empty()) {
    const std::size_t node = waiting.back();
    waiting.pop_back();
    if (reached[node]) continue;
    reached[node] = shown[graph.nodes[node].state] = true;
    for (const Edge& edge : graph.nodes[node].*edges) waiting.push_back(edge.node);
  }
}

std::string dot_escaped(const std::string& text) {
  constexpr std::size_t longest_label = 60;
  const std::string cut = text.size() > longest_label ? to_valid_utf8(text.substr(0, longest_label)) + "…" : text;
  return replace_all(replace_all(replace_all(replace_all(cut, "\\", "\\\\"), "\"", "\\\""), "\n", " "), "&", "&amp;");
}

std::string dot_edge(std::size_t from, std::size_t to, state::Requisite kind) {
  const std::string_view name = name_of(kind);
  const std::string_view colour = name.starts_with("require")  ? "#64748b"
                                  : name.starts_with("onfail") ? "#dc2626"
                                                               : "#2563eb";
  return fmt::format("  s{0} -> s{1} [label=\" {2} \", color=\"{3}\", fontcolor=\"{3}\"{4}];\n", from, to, name, colour,
                     kind == state::Requisite::listen ? ", style=dashed" : "");
}

}  // namespace

Value explain_state(const Compilation& compilation, const std::string& id) {
  const StateExplainer explainer(compilation);
  const Trace& trace = compilation.state_trace;
  List states;
  Strings ids;
  for (const std::size_t index : explainer.sequence()) {
    const LowState& state = compilation.graph.states[index];
    ids.push_back(state.id.str());
    if (id.empty() || is_called(state, id))
      states.emplace_back(id.empty() ? explainer.summary(index) : explainer.details(index));
  }
  Dict report{{"minion", compilation.context.minion_id()}, {"id", id}, {"found", !states.empty()}, {"states", states}};
  if (id.empty()) {
    List entries;
    for (const Trace::TopTrial& trial : trace.top_trials) entries.push_back(describe_trial(trial));
    report.set("top_entries", std::move(entries));
  } else if (states.empty()) {
    const auto nearest = nearest_name(id, ids);
    report.update({{"nearest", nearest ? Strings{*nearest} : Strings()},
                   {"branches_passed_over", branches_passed_over(trace, id)},
                   {"entries_passed_over", entries_passed_over(trace, compilation.context.files(), id)}});
  }
  report.set("problems", to_values(compilation.all_findings()));
  return report;
}

std::string requisite_graph(const Graph& graph, const std::string& id) {
  std::vector<bool> shown(graph.states.size());
  for (const auto edges : {&state::Node::needs, &state::Node::needed_by, &state::Node::listens_to})
    mark_reachable(graph, id, edges, shown);
  std::string dot =
      "digraph requisites {\n  rankdir=LR;\n  edge [fontname=Helvetica, fontsize=9];\n"
      "  node [shape=box, style=\"rounded,filled\", fillcolor=\"#f1f5f9\", color=\"#94a3b8\", fontname=Helvetica, "
      "fontsize=11];\n";
  for (std::size_t node = 0; node < graph.nodes.size(); ++node) {
    const std::size_t index = graph.nodes[node].state;
    if (!shown[index]) continue;
    const LowState& state = graph.states[index];
    if (node == index) {
      dot += fmt::format("  s{} [label=\"{}\\n{}\"{}];\n", index,
                         dot_escaped((state.place_in_names ? state.name : state.id).str()),
                         dot_escaped(state.full_function()), is_called(state, id) ? ", fillcolor=\"#fde68a\"" : "");
    }
    for (const auto edges : {&state::Node::needs, &state::Node::listens_to}) {
      for (const Edge& edge : graph.nodes[node].*edges) {
        const state::Node& other = graph.nodes[edge.node];
        if (shown[other.state] && !other.is_dry_run && node == index) dot += dot_edge(other.state, index, edge.kind);
      }
    }
  }
  return dot + "}\n";
}

}  // namespace brine::inspect
