#include "inspect/explain.h"
#include "inspect/provenance.h"

namespace brine::inspect {
namespace {

/// A master compares with the pillar that the minion was last given.
Value pillar_of(Trees& trees, const Minion& minion, const match::Target& target) {
  if (!target.reads_pillar()) return Dict();
  return minion.held_pillar.is_dict() ? minion.held_pillar : Compilation(trees, minion, Trace::Detail::results).pillar;
}

}  // namespace

Value explain_target(Trees& trees, const Fleet& fleet, const Minion* minion, const std::string& expression,
                     const std::string& type) {
  const Value groups = render::all_nodegroups(trees.pillar_settings);
  const auto target = match::Target::parse(expression, type, {.nodegroups = groups});
  if (minion) {
    const Value pillar = pillar_of(trees, *minion, target);
    const match::Subject subject{minion->id, minion->grains, pillar};
    return Dict{{"target", expression},
                {"minion", minion->id},
                {"found", target.matches(subject)},
                {"terms", describe_verdicts(target.explain(subject))}};
  }
  List terms;
  Strings matched;
  for (const Minion& each : fleet) {
    const Value pillar = pillar_of(trees, each, target);
    const match::Subject subject{each.id, each.grains, pillar};
    if (target.matches(subject)) matched.push_back(each.id);
    const std::vector<match::Verdict> verdicts = target.explain(subject);
    for (std::size_t i = 0; i < verdicts.size(); ++i) {
      if (i == terms.size()) terms.emplace_back(Dict{{"term", verdicts[i].term}, {"minions", List()}});
      if (verdicts[i].matched) terms[i].edit_dict().at("minions").edit_list().emplace_back(each.id);
    }
  }
  return Dict{{"target", expression},
              {"found", !matched.empty()},
              {"fleet", fleet.size()},
              {"minions", matched},
              {"terms", std::move(terms)}};
}

}  // namespace brine::inspect
