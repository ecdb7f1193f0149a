#pragma once

#include <string>

#include "function/plan.h"
#include "function/registry.h"
#include "state/low_state.h"

namespace brine::state {

/// How one state fared.
struct Result {
  Outcome outcome{};
  double started = 0;  // seconds since 1970
  double duration_ms = 0;
  bool ran = true;  // false when its requisites kept it from running
  bool skipped_by_guard = false;
  bool malformed = false;  // its function or arguments are not known, so that not even mod_watch may run
  bool force_mod_watch = false;
  bool skips_requisites = false;

  bool failed() const { return outcome.result == false; }
  bool changed() const { return !outcome.changes.empty(); }
  /// Whether the states that watch it should react.
  bool triggers() const { return changed() && !failed() && !skips_requisites; }
};

struct Graph;

/// Performs the plans of a run, and keeps what is needed to undo them.
class ChangeRecorder {
 public:
  virtual ~ChangeRecorder() = default;

  /// `function` is the one that made the plan, which may be the `mod_watch` of the state's module.
  virtual Outcome perform(Context& context, const LowState& state, const StateFunction& function, const Plan& plan) = 0;
};

/// The run at hand, for a state that must know of the others. It is a cache of the Context.
class CurrentRun {
 public:
  struct View {
    const Graph* graph = nullptr;
    const Dict* report = nullptr;          // so far, by each state's tag
    std::vector<std::size_t> listeners{};  // the nodes that have a `listen`
  };

  /// Returns what it replaces.
  View set_view(View view);
  const Value& low_states();
  /// Of the states that have ended.
  Dict results() const;
  /// The states that `watch` or `listen` to one of this run.
  std::vector<const LowState*> watchers_of(const LowState& state) const;

  /// Null unless the run can be undone. It also serves the runs that this one starts.
  ChangeRecorder* recorder = nullptr;

  /// If set, it is told of each state that starts: its id, its function, its number from 1, and how many there are.
  std::function<void(std::string_view id, std::string_view function, std::size_t number, std::size_t total)> on_start;

 private:
  View view_;
  Value low_states_;
};

/// The arguments that `function` gets from `state`: its name, and all that the runner does not act on itself.
Args arguments_for(const LowState& state, const Signature& function);

/// The arguments that every state takes, requisites among them.
Strings global_argument_names();

/// The grain in which `state.disable` lists patterns of state functions and SLS names, or "highstate".
inline constexpr std::string_view disabled_states_grain = "state_runs_disabled";
/// The pattern that disables `name`, if any does.
std::optional<std::string> disabled_by(Context& context, const std::string& name);

/// Runs one state, whatever its requisites: guards, slots, the plan, `check_cmd` and `retry`. It throws nothing.
Result call_state(Context& context, const LowState& state, bool dry_run);

/// The same for the `mod_watch` of its module. `changed` lists the watched states that changed, as low states.
Result call_mod_watch(Context& context, const LowState& state, const List& changed, bool dry_run, bool with_guards);

}  // namespace brine::state
