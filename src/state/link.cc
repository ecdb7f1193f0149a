#include "state/link.h"

#include <algorithm>
#include <map>

#include "base/text.h"

namespace brine::state {
namespace {

using Numbers = std::vector<std::size_t>;

/// Finds the states that a requisite names.
class Resolver {
 public:
  Resolver(const std::vector<LowState>& states, const HighState& high) : states_(states), high_(high) {
    for (std::size_t number = 0; number < states.size(); ++number) {
      const LowState& state = states[number];
      by_name_[state.id.str()].push_back(number);
      if (state.name != state.id) by_name_[state.name.str()].push_back(number);
    }
  }

  /// Nothing when the reference is mistaken; an SLS that has no states for this minion gives an empty list.
  const std::optional<Numbers>& find(const Reference& reference) {
    const auto [known, is_new] = answers_.try_emplace(reference.module + ":" + reference.name);
    if (is_new) known->second = reference.module == "sls" ? find_sls(reference.name) : find_states(reference);
    return known->second;
  }

  Strings names() const {
    Strings all;
    for (const auto& [name, numbers] : by_name_) all.push_back(name);
    return sorted(std::move(all));
  }

  /// The module of a state that has this ID or name, if any has.
  std::string module_named(const std::string& name) const {
    const auto found = by_name_.find(name);
    return found == by_name_.end() ? "" : states_[found->second.front()].module;
  }

 private:
  using Table = std::unordered_map<std::string, Numbers>;

  static Numbers look_up(const Table& table, const std::string& name) {
    Numbers numbers;
    if (const auto exact = table.find(name); exact != table.end()) numbers = exact->second;
    if (!has_glob_characters(name)) return numbers;
    for (const auto& [candidate, more] : table) {
      if (glob_match(name, candidate)) numbers.insert(numbers.end(), more.begin(), more.end());
    }
    std::sort(numbers.begin(), numbers.end());
    numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
    return numbers;
  }

  std::optional<Numbers> find_states(const Reference& reference) const {
    Numbers numbers = look_up(by_name_, reference.name);
    if (reference.module != "id") {
      std::erase_if(numbers, [&](std::size_t number) { return states_[number].module != reference.module; });
    }
    if (numbers.empty()) return std::nullopt;
    return numbers;
  }

  /// An SLS stands for its own states and for those of the files that it was the first to include.
  std::optional<Numbers> find_sls(const std::string& name) {
    if (by_sls_.empty()) {
      for (std::size_t number = 0; number < states_.size(); ++number) {
        by_sls_[states_[number].sls].push_back(number);
        for (const std::string& includer : states_[number].included_from) by_sls_[includer].push_back(number);
      }
    }
    Numbers numbers = look_up(by_sls_, name);
    if (numbers.empty() && !has_glob_characters(name) && !high_.includer_of.contains(name)) return std::nullopt;
    return numbers;
  }

  const std::vector<LowState>& states_;
  const HighState& high_;
  Table by_name_;
  Table by_sls_;
  std::unordered_map<std::string, std::optional<Numbers>> answers_;
};

class Linker {
 public:
  Linker(Graph& graph, const HighState& high) : graph_(graph), resolver_(graph.states, high) {}

  void link() {
    for (std::size_t number = 0; number < graph_.states.size(); ++number) graph_.nodes.push_back({number});
    for (std::size_t number = 0; number < graph_.states.size(); ++number) {
      try {
        resolve_requisites(number);
      } catch (const Error& error) {
        graph_.errors.push_back(error);
      }
    }
    add_dry_runs();
    for (std::size_t node = 0; node < graph_.nodes.size(); ++node) {
      for (const Edge& edge : graph_.nodes[node].needs) {
        graph_.nodes[edge.node].needed_by.push_back({node, edge.kind, edge.pos, edge.is_soft});
      }
    }
  }

 private:
  void resolve_requisites(std::size_t number) {
    for (const auto& [keyword, items] : graph_.states[number].arguments) {
      const auto kind = find_requisite(keyword.as_string());
      if (!kind) continue;
      auto& edges = kind == Requisite::listen ? graph_.nodes[number].listens_to : graph_.nodes[number].needs;
      std::unordered_map<std::size_t, std::size_t> linked;  // each target's place in `edges`
      for (const Value& item : items.as_list()) {
        const auto reference = Reference::parse(item);
        if (!reference) continue;
        const auto& targets = resolver_.find(*reference);
        if (!targets) {
          Error error = unresolved(graph_.states[number], *kind, *reference);
          if (kind != Requisite::listen || !item.is_string()) throw std::move(error);
          graph_.passed_over.push_back(std::move(error));
          continue;
        }
        // A pattern or a whole file that happens to cover the state itself means the others.
        const bool names_sls = reference->module == "sls";
        const bool is_broad = names_sls || has_glob_characters(reference->name);
        for (const std::size_t target : *targets) {
          if (target == number && is_broad) continue;
          const bool through_include = names_sls && !glob_match(reference->name, graph_.states[target].sls);
          const auto [place, is_new] = linked.try_emplace(target, edges.size());
          if (is_new) edges.push_back({target, *kind, reference->pos, through_include});
          if (!through_include) edges[place->second].is_soft = false;
        }
      }
    }
  }

  Error unresolved(const LowState& state, Requisite kind, const Reference& reference) const {
    Error error(reference.pos, "Referenced state does not exist for requisite [{}: ({}: {})] in state [{}] in SLS [{}]",
                name_of(kind), reference.module, reference.name, state.name, state.sls);
    if (reference.module == "sls") return error.note({}, "an SLS can be required only if it is included");
    const std::string module = resolver_.module_named(reference.name);
    if (!module.empty())
      return error.note({}, "'{}' is a {} state: write '{}: {}'", reference.name, module, module, reference.name);
    if (const std::size_t colon = reference.name.find(':'); reference.module == "id" && colon != std::string::npos) {
      return error.note({}, "a colon needs a space after it: '{}: {}'", reference.name.substr(0, colon),
                        reference.name.substr(colon + 1));
    }
    return error.suggest(reference.name, resolver_.names());
  }

  /// "A prereq B" becomes: a dry run of B, which waits for all that B does, as far as it can; then A; then B, which
  /// requires A.
  void add_dry_runs() {
    std::map<std::size_t, std::size_t> dry_run_of;
    std::vector<std::pair<std::size_t, Edge>> requirements;
    for (std::size_t number = 0; number < graph_.states.size(); ++number) {
      for (Edge& edge : graph_.nodes[number].needs) {
        if (edge.kind != Requisite::prereq) continue;
        requirements.emplace_back(edge.node, Edge{number, Requisite::require, edge.pos});
        edge.node = dry_run_of.try_emplace(edge.node, graph_.states.size() + dry_run_of.size()).first->second;
      }
    }
    graph_.nodes.resize(graph_.nodes.size() + dry_run_of.size());
    for (const auto& [state, node] : dry_run_of) {
      graph_.nodes[node] = {state, true, graph_.nodes[state].needs};
      for (Edge& edge : graph_.nodes[node].needs) edge.is_soft = true;
    }
    for (const auto& [state, edge] : requirements) graph_.nodes[state].needs.push_back(edge);
  }

  Graph& graph_;
  Resolver resolver_;
};

}  // namespace

void link_graph(Graph& graph, const HighState& high) { Linker(graph, high).link(); }

}  // namespace brine::state
