#include <algorithm>

#include "base/data.h"
#include "base/text.h"
#include "inspect/explain.h"
#include "inspect/provenance.h"

namespace brine::inspect {
namespace {

std::string joined(const std::string& path, const Value& key) {
  return path.empty() ? key.str() : path + ":" + key.str();
}

/// Calls `visit` with the path and the value of each key under `data`, at any depth.
template <class Visit>
void for_each_key(const Value& data, const std::string& path, const Visit& visit) {
  if (!data.is_dict()) return;
  for (const auto& [key, value] : data.as_dict()) {
    visit(joined(path, key), key.str(), value);
    for_each_key(value, joined(path, key), visit);
  }
}

bool is_leaf(const Value& value) { return !value.is_dict() || !value.truthy(); }

Dict origin_of(const Trace& trace, const Value& value) {
  return {{"value", value},
          {"at", place_of(value.pos())},
          {"conditions", conditions_around(trace, value.pos())},
          {"route", route_of(trace, trace.sls_that_wrote(value.pos()))}};
}

/// The values that gave way to `value`, the latest first.
List history_of(const Trace& trace, const std::string& key, const Value& value) {
  List history;
  List winners = {value};
  for (auto step = trace.replacements.rbegin(); step != trace.replacements.rend(); ++step) {
    const auto is_same = [](const Value& left, const Value& right) {
      return left.pos() == right.pos() && left == right;
    };
    const auto is_known = [&](const Value& other) {
      return std::any_of(winners.begin(), winners.end(), [&](const Value& winner) { return is_same(winner, other); });
    };
    if (step->key.str() != key || !step->after || !is_known(*step->after) || is_known(step->before)) continue;
    winners.push_back(step->before);
    history.emplace_back(origin_of(trace, step->before));
  }
  return history;
}

List origins_under(const Trace& trace, const std::string& path, const Value& value) {
  List origins;
  const auto add = [&](const std::string& full_key, const std::string& key, const Value& leaf) {
    if (!is_leaf(leaf)) return;
    Dict origin{{"key", full_key}};
    origin.update(origin_of(trace, leaf));
    origin.set("replaced", history_of(trace, key, leaf));
    origins.emplace_back(std::move(origin));
  };
  if (!path.empty()) add(path, split(path, ":").back(), value);
  for_each_key(value, path, add);
  return origins;
}

/// Keys of that name elsewhere, a likely misspelling, and then what stands where the path ends.
Strings nearest_keys(const Value& pillar, const Strings& steps) {
  Strings nearest;
  Strings all;
  for_each_key(pillar, "", [&](const std::string& path, const std::string& key, const Value& /*value*/) {
    all.push_back(path);
    if (key == steps.back()) nearest.push_back(path);
  });
  const auto add = [&](const std::string& path) {
    if (!contains(nearest, path)) nearest.push_back(path);
  };
  if (const auto misspelt = nearest_name(join(steps, ":"), all)) add(*misspelt);
  for (auto end = steps.end() - 1;; --end) {
    const std::string path = join({steps.begin(), end}, ":");
    const Value* parent = end == steps.begin() ? &pillar : traverse(pillar, path);
    if (!parent) continue;
    if (is_leaf(*parent) && !path.empty()) add(path);
    for (const std::string& key : parent->is_dict() ? parent->as_dict().key_names() : Strings()) add(joined(path, key));
    return nearest;
  }
}

/// Values that held the key, until something without it took their place.
List lost_values(const Trace& trace, const Strings& steps) {
  List lost;
  for (const Trace::Replacement& replacement : trace.replacements) {
    const auto step = std::find(steps.begin(), steps.end(), replacement.key.str());
    if (step == steps.end()) continue;
    const Value* value = step + 1 == steps.end() ? &replacement.before
                                                 : traverse(replacement.before, join({step + 1, steps.end()}, ":"));
    if (!value || (step + 1 == steps.end() && replacement.after)) continue;
    Dict origin = origin_of(trace, *value);
    origin.set("replaced_at", replacement.after ? place_of(replacement.after->pos()) : Value());
    lost.emplace_back(std::move(origin));
  }
  return lost;
}

/// Leaves out what was not worked out here: answers of commands, and encrypted values.
bool differs(const Value* compiled, const Value* held, bool has_gaps) {
  if (!compiled || !held) return compiled ? true : held && !has_gaps;
  if (!compiled->is_dict() || !held->is_dict()) {
    return !holds_unknown(*compiled) && !contains(compiled->str(), "-----BEGIN PGP MESSAGE-----") && *compiled != *held;
  }
  for (const Value* side : {compiled, held}) {
    for (const auto& entry : side->as_dict()) {
      const Dict::Entry* ours = compiled->as_dict().find_entry(entry.key);
      const Dict::Entry* theirs = held->as_dict().find_entry(entry.key);
      if (differs(ours ? &ours->value : nullptr, theirs ? &theirs->value : nullptr, has_gaps)) return true;
    }
  }
  return false;
}

}  // namespace

Value explain_pillar(Trees& trees, const Minion& minion, const std::string& key) {
  const Compilation compilation(trees, minion, Trace::Detail::reasons);
  const Trace& trace = compilation.pillar_trace;
  const Value* value = key.empty() ? &compilation.pillar : traverse(compilation.pillar, key);
  Dict report{{"minion", minion.id}, {"key", key}, {"found", value != nullptr}};
  if (value) report.update({{"value", *value}, {"origins", origins_under(trace, key, *value)}});
  if (!value || (key.empty() && !value->truthy())) {
    const Strings steps = split(key, ":");
    report.update({{"nearest", nearest_keys(compilation.pillar, steps)},
                   {"lost", lost_values(trace, steps)},
                   {"branches_passed_over", branches_passed_over(trace, steps.back())},
                   {"entries_passed_over", entries_passed_over(trace, *trees.pillar_files, steps.back())}});
  }
  if (minion.held_pillar.is_dict()) {
    const Value* held = key.empty() ? &minion.held_pillar : traverse(minion.held_pillar, key);
    Value whole = minion.held_pillar.as_dict();
    if (trees.pillar_settings.flag("pillar_opts")) whole.edit_dict().erase("master");
    report.set("needs_refresh", differs(&compilation.pillar, &whole, trace.has_gaps));
    if (!key.empty() && differs(value, held, trace.has_gaps))
      report.set("held", held ? Dict{{"value", *held}} : Dict());
  }
  report.set("problems", to_values(compilation.all_findings()));
  return report;
}

}  // namespace brine::inspect
