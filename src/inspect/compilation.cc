#include "inspect/compilation.h"

#include <algorithm>

#include "config/settings.h"
#include "modules/catalog.h"
#include "pillar/compiler.h"
#include "state/amend.h"
#include "state/build_graph.h"
#include "state/gather.h"

namespace brine::inspect {
namespace {

config::Config settings_of_minions(const config::Config& settings) {
  if (settings.role() == config::Role::minion) return settings.with({{"__cli", "salt-call"}});
  Dict shared{{"__cli", "salt-minion"}};
  for (const config::Setting& setting : config::tree_settings()) shared.set(setting.name, settings.get(setting));
  return config::Config::from(config::Role::minion, {{"id", "minion"}}).with(shared);
}

}  // namespace

Trees::Trees(const config::Config& settings)
    : pillar_settings(settings),
      state_settings(settings_of_minions(settings)),
      pillar_files(settings, "pillar_roots"),
      state_files(settings, "file_roots") {}

Compilation::Compilation(Trees& trees, const Minion& minion, Trace::Detail detail)
    : pillar_trace(detail),
      state_trace(detail),
      context(trees.state_settings.with({{"id", minion.id}}),
              {.registry = &modules::catalog(), .files = &trees.state_files, .observer = &state_trace}) {
  compile_pillar(trees, minion);
  context.nested = true;
  context.set_grains(minion.grains.deep_copy());
  context.set_pillar(with_unknowns(pillar));
  state_trace.pillar_has_gaps = pillar_trace.has_gaps || !findings.empty();
}

void Compilation::compile_pillar(Trees& trees, const Minion& minion) {
  Context own(trees.pillar_settings.with({{"id", minion.id}}),
              {.registry = &modules::catalog(), .files = &trees.pillar_files, .observer = &pillar_trace});
  own.set_grains(minion.grains.deep_copy());
  pillar::Compiler compiler(own);
  pillar = compiler.compile({});
  for (const Error& error : pillar_trace.bad_targets) report(rules::target, error, false);
  for (const pillar::Problem& problem : compiler.problems()) {
    report(rules::pillar, problem.error, pillar_trace.is_doubtful(problem.error));
  }
}

void Compilation::compile_states() {
  const bool is_pillar_broken =
      std::any_of(findings.begin(), findings.end(), [](const Finding& found) { return found.rule == &rules::pillar; });
  state::HighState high;
  try {
    const render::TopMatches matches = render::match_top(context, render::read_state_top(context));
    for (const Error& error : matches.bad_targets) report(rules::target, error, false);
    if (is_pillar_broken) return;
    high = state::gather_sls(context, matches.assignments);
  } catch (const Error& error) {
    if (!is_pillar_broken) report(rules::sls, error, state_trace.has_gaps || state_trace.pillar_has_gaps);
    return;
  }
  const state::Errors unread = std::exchange(high.errors, {});
  for (const Error& error : unread) report(rules::sls, error, state_trace.is_doubtful(error));
  state::amend(high);
  state::Errors loose_ends = std::exchange(high.errors, {});
  if (state_trace.wants_decisions()) blocks = high.blocks;
  graph = state::build_graph(std::move(high), context.registry());
  loose_ends.insert(loose_ends.end(), graph.errors.begin(), graph.errors.end());
  if (!unread.empty()) return;  // what is missing now is likely to be in the files that failed
  for (const Error& error : loose_ends) {
    report(rules::requisite, error,
           state_trace.has_gaps || state_trace.pillar_has_gaps || state_trace.is_doubtful(error));
  }
}

void Compilation::report(const Rule& rule, const Error& error, bool is_doubtful) {
  findings.push_back({is_doubtful ? &rules::unchecked : &rule, error});
  // Where Salt's wording leaves the place to a note, a reviewer's tools still need it.
  if (!error.notes().empty()) findings.back().error.at(error.notes().front().pos);
  if (is_doubtful) findings.back().error.note({}, "this may only follow from what was not asked of the machine");
}

bool Compilation::has_errors() const {
  return std::any_of(findings.begin(), findings.end(),
                     [](const Finding& found) { return found.rule->severity == Severity::error; });
}

Findings Compilation::all_findings() const {
  Findings all = findings;
  for (const Trace* trace : {&pillar_trace, &state_trace}) {
    for (const Trace::Unasked& question : trace->unasked) {
      all.push_back(
          {&rules::unchecked,
           Error(question.pos, "{} was not run, so what depends on its answer was not checked", question.function)});
    }
  }
  return all;
}

}  // namespace brine::inspect
