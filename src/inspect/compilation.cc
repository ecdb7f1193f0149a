#include "inspect/compilation.h"

#include <algorithm>

#include "base/text.h"
#include "config/settings.h"
#include "git/view.h"
#include "jinja/objects.h"
#include "modules/catalog.h"
#include "os/files.h"
#include "os/path.h"
#include "pillar/compiler.h"
#include "render/file_sources.h"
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

/// Neither the wire nor a fleet file has tuples, and templates compare this grain with them.
Value as_on_the_minion(const Value& grains) {
  Dict own = grains.deep_copy().as_dict();
  if (Value* release = own.find("osrelease_info"); release && release->is_list())
    *release = Value::tuple(release->as_list());
  return own;
}

python::Use use_of_python(const Trees& trees) { return {.is_isolated = true, .origins = trees.python_origins.get()}; }

/// Python needs its modules side by side in real folders, which a commit is not.
void copy_code(FileSource& files, const std::string& saltenv, const std::string& folder) {
  for (const std::string& path : files.list_files(saltenv, "_")) {
    const std::string copy = os::join_path(folder, path);
    if (!path.ends_with(".py") || !contains(path, "/") || os::exists(copy)) continue;
    os::make_directories(os::dir_name(copy));
    os::copy_file(files.fetch(saltenv, path).value(), copy);
  }
}

}  // namespace

Trees::Trees(const config::Config& settings, std::shared_ptr<const git::View> view)
    : reading(view ? std::make_shared<git::Reading>(view)
                   : std::make_shared<git::Reading>(settings.with({{"__role", "master"}}))),
      pillar_settings(settings),
      state_settings(settings_of_minions(settings)),
      pillar_files(render::open_tree(settings, render::Tree::pillar)),
      state_files(render::open_tree(settings, render::Tree::states, reading)) {
  reading->keep_names();
  if (!view || !git::serves_states(settings)) return;
  // Through a reading of its own, because no minion has used these commits yet.
  const auto code = render::open_tree(settings.with({{"fileserver_backend", "gitfs"}}), render::Tree::states,
                                      std::make_shared<git::Reading>(view));
  code_from_git.emplace();
  for (const std::string& saltenv : environments_in_care()) copy_code(*code, saltenv, code_from_git->path());
  List folders = settings.get("module_dirs").as_list();
  folders.emplace_back(code_from_git->path());
  for (config::Config* each : {&pillar_settings, &state_settings}) *each = each->with({{"module_dirs", folders}});
}

Strings Trees::environments_in_care() const {
  Strings names = state_files->environments();
  if (!git::serves_states(pillar_settings)) return names;
  const std::string usual = state_settings.flag("saltenv") ? state_settings.text("saltenv") : "base";
  std::erase_if(names, [&](const std::string& name) {
    return name == usual ||
           !(state_settings.get("file_roots").as_dict().contains(name) || reading->view()->proposes_for(name));
  });
  names.insert(names.begin(), usual);
  return names;
}

std::string Trees::with_lasting_paths(const std::string& text) const {
  return code_from_git ? replace_all(text, code_from_git->path() + "/", "salt://") : text;
}

Compilation::Compilation(Trees& trees, const Minion& minion, Trace::Detail detail)
    : pillar_trace(detail),
      state_trace(detail),
      context(trees.state_settings.with({{"id", minion.id}}),
              {.registry = &modules::catalog(), .files = trees.state_files.get(), .observer = &state_trace}),
      own_code(context, use_of_python(trees)) {
  compile_pillar(trees, minion);
  context.nested = true;
  context.set_grains(as_on_the_minion(minion.grains));
  context.set_pillar(with_unknowns(pillar));
  state_trace.pillar_has_gaps = pillar_trace.has_gaps || !findings.empty();
}

Compilation::Compilation(Trees& trees)
    : pillar_trace(Trace::Detail::results),
      state_trace(Trace::Detail::results),
      pillar(Dict()),
      context(trees.state_settings,
              {.registry = &modules::catalog(), .files = trees.state_files.get(), .observer = &state_trace}),
      own_code(context, use_of_python(trees)) {
  context.nested = true;
  context.set_grains(make_object<jinja::Unknown>());
  context.set_pillar(make_object<jinja::Unknown>());
}

void Compilation::compile_pillar(Trees& trees, const Minion& minion) {
  Context own(trees.pillar_settings.with({{"id", minion.id}}),
              {.registry = &modules::catalog(), .files = trees.pillar_files.get(), .observer = &pillar_trace});
  const bool has_master = trees.pillar_settings.role() == config::Role::master;
  own.set_grains(has_master ? minion.grains.deep_copy() : as_on_the_minion(minion.grains));
  const python::Attachment pillar_code(own, use_of_python(trees));
  pillar::Compiler compiler(own, trees.reading);
  pillar = compiler.compile({});
  for (const Error& error : pillar_trace.bad_targets) report(rules::target, error, false);
  for (const pillar::Problem& problem : compiler.problems()) {
    report(rules::pillar, problem.error, pillar_trace.is_doubtful(problem.error));
  }
}

void Compilation::compile_states() {
  const bool is_pillar_broken =
      std::any_of(findings.begin(), findings.end(), [](const Finding& found) { return found.rule == &rules::pillar; });
  try {
    const render::TopMatches matches = render::match_top(context, render::read_state_top(context));
    for (const Error& error : matches.bad_targets) report(rules::target, error, false);
    if (!is_pillar_broken) compile_sls(matches.assignments);
  } catch (const Error& error) {
    if (!is_pillar_broken) report(rules::sls, error, state_trace.has_gaps || state_trace.pillar_has_gaps);
  }
}

void Compilation::compile_sls(const std::vector<render::Assignment>& assignments) {
  state::HighState high = state::gather_sls(context, assignments);
  const state::Errors unread = std::exchange(high.errors, {});
  for (const Error& error : unread) report(rules::sls, error, state_trace.is_doubtful(error));
  state::amend(high);
  state::Errors loose_ends = std::exchange(high.errors, {});
  if (state_trace.wants_decisions()) blocks = high.blocks;
  graph = state::build_graph(std::move(high), context.registry());
  loose_ends.insert(loose_ends.end(), graph.errors.begin(), graph.errors.end());
  if (!unread.empty()) return;  // what is missing now is likely to be in the files that failed
  for (const Error& slip : graph.passed_over) {
    report(rules::passed_over, slip, state_trace.is_doubtful(slip));
  }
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

Findings Compilation::all_findings(bool with_decryptions) const {
  Findings all = findings;
  bool names_a_cause = false;
  for (const Trace* trace : {&pillar_trace, &state_trace}) {
    for (const Error& slip : trace->slips) all.push_back({&rules::passed_over, slip});
    for (const Trace::Unasked& question : trace->unasked) {
      names_a_cause |= !question.is_decryption();
      if (question.is_decryption() && !with_decryptions) continue;
      all.push_back(
          {&rules::unchecked,
           Error(question.pos, "{} was not run, so what depends on its answer was not checked", question.function)});
    }
  }
  for (const Trace* trace : {&pillar_trace, &state_trace}) {
    for (const Pos pos : names_a_cause ? std::vector<Pos>() : trace->skipped_at) {
      all.push_back(
          {&rules::unchecked, Error(pos, "this part was skipped, because it depends on what only a real run knows")});
    }
  }
  return all;
}

}  // namespace brine::inspect
