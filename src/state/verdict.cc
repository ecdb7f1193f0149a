#include "state/verdict.h"

#include <array>

#include "base/text.h"

namespace brine::state {
namespace {

/// How the targets of one kind of requisite fared.
struct Tally {
  int targets = 0;
  int failed = 0;
  int succeeded = 0;  // outright, so not those that only would
  int worked = 0;     // ran and did not fail
  int changed = 0;    // without failing
  int would_change = 0;

  void add(const Result& result) {
    ++targets;
    failed += static_cast<int>(result.failed());
    succeeded += static_cast<int>(result.outcome.result == true);
    worked += static_cast<int>(result.ran && !result.failed());
    changed += static_cast<int>(result.triggers());
    would_change += static_cast<int>(!result.outcome.result.has_value() && !result.skips_requisites);
  }
};

class Tallies {
 public:
  Tally& operator[](Requisite kind) { return by_kind_[static_cast<std::size_t>(kind)]; }

  /// Whether the failures among the targets of this kind fail the state.
  bool blocks(Requisite kind) {
    const Tally& tally = (*this)[kind];
    if (tally.failed == 0 || kind <= Requisite::onfail_all) return false;
    if (kind == Requisite::require_any || kind == Requisite::watch_any) return tally.worked == 0;
    return kind != Requisite::onchanges_any || tally.changed == 0;
  }

  const char* reason_to_skip() {
    using enum Requisite;
    auto& self = *this;
    if (self[prereq].targets > 0 && self[prereq].would_change == 0) return "No changes detected";
    const auto none_failed = [](const Tally& tally) { return tally.targets > 0 && tally.succeeded == tally.targets; };
    if (none_failed(self[onfail]) || none_failed(self[onfail_any]) || self[onfail_all].succeeded > 0) {
      return "State was not run because onfail req did not change";
    }
    if (self[onchanges].targets + self[onchanges_any].targets > 0 &&
        self[onchanges].changed + self[onchanges_any].changed == 0) {
      return "State was not run because none of the onchanges reqs changed";
    }
    return nullptr;
  }

 private:
  std::array<Tally, static_cast<std::size_t>(Requisite::listen)> by_kind_{};
};

}  // namespace

Verdict judge_requisites(const Graph& graph, std::size_t node, const std::vector<std::optional<Result>>& results) {
  const std::vector<Edge>& needs = graph.nodes[node].needs;
  Tallies tallies;
  for (const Edge& edge : needs) tallies[edge.kind].add(*results[edge.node]);

  Verdict verdict;
  Dict culprits;
  for (const Edge& edge : needs) {
    const Result& result = *results[edge.node];
    const LowState& target = graph.state_of(edge.node);
    if (result.failed() && tallies.blocks(edge.kind)) culprits.set(target.sls + "." + target.id.str(), {});
    const bool watches = edge.kind == Requisite::watch || edge.kind == Requisite::watch_any;
    if (watches && result.triggers()) verdict.triggers.push_back(edge.node);
  }
  if (!culprits.empty()) {
    verdict.skipped = Outcome{false, "One or more requisite failed: " + join(culprits.key_names(), ", ")};
  } else if (const char* reason = tallies.reason_to_skip()) {
    verdict.skipped = Outcome{true, reason};
  }
  return verdict;
}

}  // namespace brine::state
