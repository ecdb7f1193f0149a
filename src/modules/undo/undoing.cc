#include "modules/undo/undoing.h"

#include <algorithm>

#include "base/text.h"
#include "function/daemon.h"
#include "modules/shared/tool.h"
#include "modules/undo/setting_restorer.h"
#include "os/clock.h"
#include "state/report.h"

namespace brine::modules::undo {
namespace {

using Kind = RecordedStep::Kind;

void add_entry(Dict& report, const state::LowState& state, const state::Result& result) {
  Value entry = state::report_entry(state, result, std::ssize(report), false);
  if (state.arguments.get("no_log").truthy())
    entry.edit_dict().set("comment", "The state has no_log, which hides the details");
  report.set(state.tag(), std::move(entry));
}

state::LowState undo_of(const RecordedState& recorded) {
  const Value& fields = recorded.fields;
  state::LowState state{fields["id"], fields["name"], fields["module"].str(), "undo"};
  state.sls = fields["sls"].str();
  state.arguments.set("no_log", fields["no_log"]);
  return state;
}

class Undoing {
 public:
  Undoing(Context& context, const RecordedRun& run, UndoOptions options)
      : context_(context),
        run_(run),
        options_(options),
        progress_(run.journal, options.is_dry),
        files_(run, progress_, options),
        settings_(context, options) {
    if (!options.is_dry) recorder_.emplace(context, run.journal.jid);
  }

  /// Returns whether nothing failed.
  bool run(Dict& report) {
    files_.clear_temporaries();
    for (std::size_t end = run_.steps.size(); end > 0;) {
      const std::size_t state = run_.steps[end - 1].state;
      within_entry(undo_of(run_.states[state]), run_.states[state].fields["services"].as_list(),
                   [&](Findings& findings) {
                     for (; end > 0 && run_.steps[end - 1].state == state; --end) take_back(end - 1, findings);
                   });
    }
    // They were owed last first.
    const Dict owed = progress_.owed_services();
    for (auto service = std::make_reverse_iterator(owed.end()); service.base() != owed.begin(); ++service) {
      within_entry({service->key, service->key, "service", "restart"}, {},
                   [&](Findings& findings) { attempt(findings, [&] { restart(service->value, findings); }); });
    }
    if (recorder_) recorder_->finish();
    tell_daemon_of_grains();
    const bool has_succeeded =
        std::ranges::all_of(entries_, [](const Entry& entry) { return entry.findings.failures.empty(); });
    if (has_succeeded) progress_.complete();
    progress_.sync();
    for (const Entry& entry : entries_) add_to(report, entry);
    return has_succeeded;
  }

 private:
  struct Entry {
    state::LowState state;
    double started;
    double seconds = 0;
    Findings findings{};
    Strings warnings{};
  };

  /// A state that was performed several times, as with `watch` or `retry`, has one entry.
  void within_entry(const state::LowState& state, const List& watching_services,
                    const std::function<void(Findings&)>& work) {
    const double started = os::unix_time();
    const auto [known, is_new] = entry_numbers_.try_emplace(state.tag(), entries_.size());
    Entry& entry = is_new ? entries_.emplace_back(Entry{state, started}) : entries_[known->second];
    bool has_acted = false;
    entry.findings.before_change = [&] {
      if (std::exchange(has_acted, true)) return;
      for (const Value& service : watching_services) progress_.owe(service);
    };
    if (recorder_) {
      const auto apply = [&](Outcome& outcome) {
        work(entry.findings);
        outcome.changes = entry.findings.changes;
      };
      const Outcome outcome = recorder_->record(context_, state, Plan::of("", "", {.apply = apply}), watching_services);
      // Each step catches its own failure, so this is one of the journal's, which no later step would get past.
      if (outcome.result == false) throw Error("{}", outcome.comment);
      entry.warnings.insert(entry.warnings.end(), outcome.warnings.begin(), outcome.warnings.end());
      context_.machine_may_have_changed();
    } else {
      const os::WriteAccess dry_run(os::WriteAccess::forbidden);
      work(entry.findings);
    }
    entry.findings.before_change = nullptr;
    entry.seconds += os::unix_time() - started;
  }

  static void attempt(Findings& findings, const std::function<void()>& work) {
    try {
      work();
    } catch (const Error& error) {
      findings.failures.push_back(error.message());
    }
  }

  void take_back(std::size_t index, Findings& findings) {
    const RecordedStep& step = run_.steps[index];
    if (step.kind == Kind::note) return findings.remains.push_back("Cannot be undone: " + step.fields["what"].str());
    if (step.kind == Kind::command && !is_command_due(step)) return;
    if (!progress_.is_done(step)) try_step(index, findings);
    if (step.kind == Kind::file && progress_.is_done(step) && files_.has_lost_links(step)) {
      findings.remains.push_back(
          fmt::format("Cannot be undone: {} is no longer a hard link to its other names", step.path));
    }
  }

  void try_step(std::size_t index, Findings& findings) {
    const RecordedStep& step = run_.steps[index];
    const bool was_interrupted = progress_.was_interrupted(step);
    // Only a step that goes on to act counts as begun, so that a kill cannot make an edited file pass for half done.
    Findings own{std::move(findings.changes), {}, {}, [&] {
                   findings.before_change();
                   progress_.begin(step);
                   if (step.kind == Kind::move) progress_.sync();
                 }};
    bool is_done = false;
    attempt(own, [&] { is_done = carry_out(index, own); });
    is_done = is_done && own.failures.empty();
    if (is_done || (!was_interrupted && progress_.was_interrupted(step)))
      progress_.end(step, is_done, recorder_ ? recorder_->jid() : "");
    if (step.kind == Kind::command || step.kind == Kind::move) progress_.sync();
    findings.changes = std::move(own.changes);
    extend(findings.failures, own.failures);
    extend(findings.remains, own.remains);
  }

  bool carry_out(std::size_t index, Findings& findings) {
    const RecordedStep& step = run_.steps[index];
    if (step.kind == Kind::file || step.kind == Kind::move) return files_.take_back(index, findings);
    if (step.kind == Kind::command) {
      run_undo_command(step, findings);
    } else if (step.kind == Kind::share) {
      findings.before_change();
    } else if (step.fields["kind"] == Value(service_activity.name)) {
      take_back_activity(step, findings);
    } else {
      settings_.take_back(step, findings);
    }
    return true;
  }

  /// Once for a state, however often it was performed.
  bool is_command_due(const RecordedStep& step) {
    const RecordedState& state = run_.states[step.state];
    return state.may_have_changed() && commanding_states_.insert(undo_of(state).tag()).second;
  }

  void run_undo_command(const RecordedStep& step, Findings& findings) {
    const RecordedState& state = run_.states[step.state];
    const std::string& line = step.fields["line"].as_string();
    findings.before_change();
    if (options_.is_dry) return void(findings.changes.set("undo_cmd", line));
    cannot_undo(fmt::format("the command '{}'", line));
    Dict options = step.fields["options"].as_dict();
    options.set("python_shell", true);
    if (state.fields["no_log"].truthy()) options.set("output_loglevel", "quiet");
    const Value result = context_.call("cmd.run_all", {{line}, std::move(options)});
    Dict shown{{"cmd", line}};
    shown.update(result.as_dict());
    findings.changes.set("undo_cmd", std::move(shown));
    if (result["retcode"].truthy()) throw Error("The undo_cmd '{}' failed with status {}", line, result["retcode"]);
  }

  /// A service is stopped in its turn, while its program is still there. It starts last, when its files are back.
  void take_back_activity(const RecordedStep& step, Findings& findings) {
    const Value& key = step.fields["key"];
    const std::string name = key.as_list().at(0).str();
    const bool is_running = settings_.read(service_activity, key).truthy();
    if (!step.fields["before"].truthy()) {
      progress_.settle(name);
      if (is_running) settings_.write(service_activity, key, true, false, findings);
      return;
    }
    // After a `watch`, it is for the watched states to say whether there is anything new to read.
    const std::string asked = step.words.empty() ? "start" : step.words.front();
    const bool was_restarted =
        asked != "start" && asked != "stop" && !run_.states[step.state].fields["is_reaction"].truthy();
    if (is_running && !was_restarted) return;
    progress_.owe(Dict{
        {"name", name}, {"sig", key.as_list().at(1)}, {"action", was_restarted ? asked : "restart"}, {"start", true}});
  }

  void restart(const Value& service, Findings& findings) {
    const std::string name = service["name"].str();
    const Value key = List{name, service["sig"]};
    const bool is_running = settings_.read(service_activity, key).truthy();
    if (is_running || service["start"].truthy()) {
      const std::string action = is_running ? service["action"].str() : "start";
      if (!options_.is_dry) {
        changing(context_, service_activity, key, [&] {
          asking_for({action});
          service_activity.write(context_, {key, is_running, action});
        });
        context_.machine_may_have_changed();
        if (!service_activity.read(context_, key).truthy())
          throw Error("The service {} is not running after its {}", name, action);
      }
      findings.changes.set(name, action.ends_with("reload") ? "reloaded" : is_running ? "restarted" : "started");
    }
    progress_.settle(name);
  }

  void tell_daemon_of_grains() {
    const auto is_of_grains = [](const Entry& entry) {
      return entry.state.module == "grains" && !entry.findings.changes.empty();
    };
    const auto entry = std::ranges::find_if(entries_, is_of_grains);
    DaemonData* daemon = context_.services().daemon_data;
    if (options_.is_dry || entry == entries_.end() || daemon == nullptr) return;
    try {
      daemon->refresh_grains(true);
    } catch (const Error& error) {
      entry->warnings.push_back("The minion has not read its grains again: " + error.message());
    }
  }

  void add_to(Dict& report, const Entry& entry) const {
    const Findings& findings = entry.findings;
    Strings lines = findings.failures;
    extend(lines, findings.remains);
    std::set<std::string> said;
    std::erase_if(lines, [&](const std::string& line) { return !said.insert(line).second; });
    if (lines.empty() && findings.changes.empty()) return;
    if (lines.empty()) lines.emplace_back(options_.is_dry ? "Would be undone" : "Undone");
    Outcome outcome{findings.failures.empty(), to_valid_utf8(join(lines, "\n")), findings.changes, entry.warnings};
    if (options_.is_dry && findings.failures.empty() && !findings.changes.empty()) outcome.result.reset();
    if (!findings.remains.empty()) outcome.warnings.emplace_back("Not all that this state did is undone");
    add_entry(report, entry.state,
              {.outcome = std::move(outcome), .started = entry.started, .duration_ms = entry.seconds * 1000});
  }

  Context& context_;
  const RecordedRun& run_;
  const UndoOptions options_;
  Progress progress_;
  FileRestorer files_;
  SettingRestorer settings_;
  std::optional<Recorder> recorder_;
  std::deque<Entry> entries_;
  std::map<std::string, std::size_t> entry_numbers_;  // by tag
  std::set<std::string> commanding_states_;
};

void reopen_undone_run(Context& context, const RecordedRun& undo) {
  for (const Journal& journal : Journals(context.config()).list()) {
    if (journal.jid != undo.undone_jid || journal.sequence >= undo.journal.sequence) continue;
    Progress progress(journal, false);
    progress.reopen(undo.journal.jid);
    progress.sync();
    return;
  }
}

}  // namespace

void add_own_entry(Dict& report, const std::string& function, Outcome outcome) {
  add_entry(report, {function, function, "state", function},
            {.outcome = std::move(outcome), .started = os::unix_time()});
}

void undo_run(Context& context, const RecordedRun& run, UndoOptions options, Dict& report) {
  const bool has_succeeded = Undoing(context, run, options).run(report);
  if (has_succeeded && !options.is_dry && run.journal.is_undo) reopen_undone_run(context, run);

  const char* verdict = options.is_dry ? "would be undone" : "is undone";
  if (!has_succeeded)
    verdict = options.is_dry ? "would be undone only in part" : "is undone only in part; an undo can be run again";
  Outcome outcome{.comment = fmt::format("Job {} of {} {}", run.journal.jid,
                                         os::format_time(run.time, "%Y-%m-%d %H:%M:%S"), verdict)};
  if (!run.is_finished)
    outcome.warnings.emplace_back("That run did not finish. If it was in a Python state, what that did is not known");
  if (run.is_torn)
    outcome.warnings.push_back(
        fmt::format("The journal {} ends in a damaged record, which is left out", run.journal.path));
  add_own_entry(report, "undo", std::move(outcome));
}

}  // namespace brine::modules::undo
