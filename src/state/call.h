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

/// Every state of the run at hand, for a state that must know what the others manage. It is a cache of the Context.
class CurrentRun {
 public:
  /// Returns what it replaces.
  const std::vector<LowState>* set_states(const std::vector<LowState>* states);
  const Value& low_states();

 private:
  const std::vector<LowState>* states_ = nullptr;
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
