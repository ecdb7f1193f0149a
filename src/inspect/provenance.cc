#include "inspect/provenance.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "inspect/finding.h"
#include "os/files.h"
#include "render/sls_files.h"

namespace brine::inspect {
namespace {

/// What a condition read may be a macro or a loop, which JSON cannot hold.
Value as_data(const Value& value) {
  return value.is_object() || value.is_dict() || value.is_sequence() || value.is_bytes() ? Value(value.repr()) : value;
}

const Trace::TopTrial* entry_that_assigns(const Trace& trace, const Trace::Sls& sls) {
  for (const Trace::TopTrial& trial : trace.top_trials) {
    for (const render::Assignment& assignment : trial.assignments) {
      if (trial.matched && assignment.sls.pos() == sls.wanted_at && glob_match(assignment.sls.str(), sls.name))
        return &trial;
    }
  }
  return nullptr;
}

bool assigns_a_file_with(const Trace::TopTrial& trial, FileSource& files, const std::string& word) {
  for (const render::Assignment& assignment : trial.assignments) {
    for (const std::string& name : render::expand_sls_pattern(files, assignment.saltenv, assignment.sls.str())) {
      const auto source = render::find_sls(files, assignment.saltenv, name);
      if (source && contains(os::read_file(source->local_path), word)) return true;
    }
  }
  return false;
}

}  // namespace

Value describe_decision(const jinja::Decision& decision) {
  Dict readings;
  for (const auto& [expression, value] : decision.readings) {
    readings.set(expression, Dict{{"value", as_data(value)}, {"shown", value.repr()}});
  }
  return Dict{{"at", place_of(decision.pos)},
              {"condition", decision.condition},
              {"holds", decision.taken != decision.by_earlier},
              {"taken", decision.taken},
              {"readings", std::move(readings)}};
}

List conditions_around(const Trace& trace, Pos pos) {
  List conditions;
  std::set<std::uint32_t> seen;
  for (const jinja::Decision& decision : trace.decisions) {
    const bool encloses =
        decision.pos.file == pos.file && decision.pos.offset <= pos.offset && pos.offset < decision.end;
    if (encloses && decision.taken && seen.insert(decision.pos.offset).second)
      conditions.push_back(describe_decision(decision));
  }
  return conditions;
}

List route_of(const Trace& trace, const Trace::Sls* sls) {
  List route;
  while (sls && route.size() < trace.files.size()) {
    Dict step{
        {"at", place_of(sls->wanted_at)}, {"sls", sls->name}, {"conditions", conditions_around(trace, sls->wanted_at)}};
    const Trace::TopTrial* entry = entry_that_assigns(trace, *sls);
    if (entry) step.set("top_entry", describe_trial(*entry));
    route.emplace_back(std::move(step));
    sls = entry ? nullptr : trace.sls_that_wrote(sls->wanted_at);
  }
  return route;
}

List describe_verdicts(const std::vector<match::Verdict>& verdicts) {
  List terms;
  for (const match::Verdict& verdict : verdicts) {
    terms.emplace_back(Dict{{"term", verdict.term}, {"matched", verdict.matched}, {"compared", verdict.compared}});
  }
  return terms;
}

Value describe_trial(const Trace::TopTrial& trial) {
  List names;
  for (const render::Assignment& assignment : trial.assignments) names.push_back(assignment.sls);
  return Dict{{"at", place_of(trial.target.pos())},
              {"target", trial.target.str()},
              {"saltenv", trial.saltenv},
              {"matched", trial.matched},
              {"terms", describe_verdicts(trial.verdicts)},
              {"sls", std::move(names)}};
}

List branches_passed_over(const Trace& trace, const std::string& word) {
  std::set<std::uint64_t> settled;
  for (const jinja::Decision& decision : trace.decisions) {
    if (decision.taken) settled.insert(key_of(decision.pos));
  }
  List branches;
  for (const jinja::Decision& decision : trace.decisions) {
    if (contains(decision.text, word) && settled.insert(key_of(decision.pos)).second)
      branches.push_back(describe_decision(decision));
  }
  return branches;
}

List entries_passed_over(const Trace& trace, FileSource& files, const std::string& word) {
  List entries;
  for (const Trace::TopTrial& trial : trace.top_trials) {
    if (trial.matched) continue;
    entries.push_back(describe_trial(trial));
    entries.back().edit_dict().set("mentions", assigns_a_file_with(trial, files, word));
  }
  return entries;
}

}  // namespace brine::inspect
