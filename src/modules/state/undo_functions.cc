#include <algorithm>

#include "base/error.h"
#include "modules/state/run_context.h"
#include "modules/undo/undoing.h"
#include "os/clock.h"

namespace brine::modules {
namespace {

using namespace undo;

// As for any state run.
constexpr int refused = 1;
constexpr int state_failed = 2;

struct UndoArgs : CompileArgs {
  std::string jid;
  bool missing_ok = false;
};

/// That of the job, where `confirm_within` has also left an undo under its id; else the last that changed something.
std::optional<RecordedRun> find_run(const Journals& journals, const std::string& jid) {
  std::vector<Journal> candidates = journals.list();
  std::erase_if(candidates, [&](const Journal& journal) { return jid.empty() ? journal.is_undo : journal.jid != jid; });
  if (candidates.empty()) return std::nullopt;
  if (!jid.empty()) return RecordedRun(*std::ranges::min_element(candidates, {}, &Journal::is_undo));
  for (const Journal& journal : candidates) {
    if (RecordedRun run(journal); run.changed_anything()) return run;
  }
  return std::nullopt;
}

bool is_dry(Context& context, const UndoArgs& args) {
  if (args.test) return *args.test;
  return context.config().flag("test") || context.grains()["test"].same_as(true) ||
         context.pillar()["test"].same_as(true);
}

Value take_back(Context& caller, const UndoArgs& args) {
  if (!caller.config().flag("undo_journal")) throw Error("Runs are not recorded here, because `undo_journal` is off");
  if (caller.cache<state::CurrentRun>().recorder != nullptr) throw Error("state.undo cannot be called by a state");
  const RunLock lock(caller, args);
  if (!lock.conflict().empty()) {
    caller.set_retcode(refused);
    return List{lock.conflict()};
  }
  caller.grains();
  Context context = caller;
  context.nested = true;

  Dict report;
  const auto run = find_run(Journals(context.config()), args.jid);
  if (!run && args.jid.empty()) {
    add_own_entry(report, "undo",
                  {.comment = "No run that changed something is recorded, so there is nothing to undo"});
  } else if (!run) {
    add_own_entry(report, "undo",
                  {args.missing_ok, fmt::format("No change of job {} is recorded here: it changed nothing, did not run "
                                                "here, or its journal has been dropped",
                                                args.jid)});
  } else if (Progress(run->journal, true).is_complete()) {
    add_own_entry(report, "undo",
                  {.comment = fmt::format("Job {} is already undone. To go further back, name a job of state.undo_list",
                                          run->journal.jid)});
  } else {
    undo_run(context, *run, {is_dry(context, args), args.force}, report);
  }
  const bool has_failed =
      std::ranges::any_of(report, [](const Dict::Entry& entry) { return entry.value["result"].same_as(false); });
  caller.set_retcode(has_failed ? state_failed : 0);
  return report;
}

Value list_runs(Context& context, const NoArgs&) {
  List runs;
  for (const Journal& journal : Journals(context.config()).list()) {
    const RecordedRun run(journal);
    if (!run.changed_anything()) continue;
    Dict ids;
    for (const RecordedStep& step : run.steps) ids.set(run.states[step.state].fields["id"], {});
    const Progress progress(journal, true);
    Dict entry{{"jid", journal.jid},
               {"time", os::format_time(run.time, "%Y-%m-%d %H:%M:%S")},
               {"states", ids.key_names()},
               {"undone", progress.is_complete()    ? Value(true)
                          : progress.is_under_way() ? Value("in part")
                                                    : Value(false)}};
    if (journal.is_undo) entry.set("undoes", run.undone_jid);
    runs.emplace_back(std::move(entry));
  }
  return runs;
}

}  // namespace

void declare_state_undo(Module& module) {
  module.function("state.undo", &take_back, "Take back what a state run changed, in reverse order.")
      .optional("jid", &UndoArgs::jid, "The job; without it, the last run that changed something and was no undo.")
      .optional("test", &UndoArgs::test, "Only say what would be taken back.")
      .optional("force", &UndoArgs::force, "Also overwrite what was changed since the run.")
      .optional("queue", &UndoArgs::queue, "Wait for a run that is under way, instead of refusing.")
      .optional("missing_ok", &UndoArgs::missing_ok, "Succeed when the job has left no changes here.")
      .outputter("highstate")
      .example("salt web1 state.undo test=True")
      .example("salt 'web*' state.undo 20260114093012345678");
  module.function("state.undo_list", &list_runs, "List the runs that `state.undo` can take back, the newest first.");
}

}  // namespace brine::modules
