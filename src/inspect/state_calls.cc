#include "inspect/state_calls.h"

#include <algorithm>

#include "base/data.h"
#include "base/text.h"
#include "function/job.h"
#include "function/sources.h"
#include "inspect/background.h"
#include "modules/module/calls.h"
#include "state/call.h"
#include "state/guards.h"
#include "state/retry.h"
#include "state/slots.h"

namespace brine::inspect {
namespace {

void report_missing_state(Compilation& compilation, const state::LowState& state) {
  Context& context = compilation.context;
  const std::string name = state.full_function();
  const Error error(state.pos, "{}",
                    with_hint(fmt::format("Brine has no state '{}'", name), NameKind::state, name, context));
  compilation.report(rules::function, error, holds_unknown(name) || compilation.own_code.has_declined("states", name));
}

void check_slots(CallChecker& calls, const Value& value) {
  if (value.is_list()) {
    for (const Value& item : value.as_list()) check_slots(calls, item);
  } else if (value.is_dict()) {
    for (const auto& entry : value.as_dict()) check_slots(calls, entry.value);
  } else if (state::is_slot(value)) {
    try {
      const auto slot = state::Slot::parse(value.as_string());
      calls.function(slot.function, slot.args, value.pos());
    } catch (Error& error) {
      calls.compilation().report(rules::argument, error.at(value.pos()), holds_unknown(value));
    }
  }
}

void check_guards(CallChecker& calls, const Value& guards) {
  for (const Value& guard : to_list(guards)) {
    if (!guard.is_dict()) continue;
    const Args args = state::arguments_of_guard(guard);
    calls.function(guard["fun"], args, guard.pos());
  }
}

void check_module_calls(CallChecker& calls, const state::LowState& state, const Dict& given) {
  Compilation& compilation = calls.compilation();
  const modules::ModuleCalls wanted(compilation.context.registry(), state.name, given);
  for (const auto& call : wanted.calls) calls.function(call.function(), call.args, call.label.pos());
  for (const Error& slip : wanted.passed_over)
    compilation.report(rules::ignored_argument, slip, holds_unknown(slip.message()));
}

void check_scheduling(CallChecker& calls, const state::LowState& state, Dict job) {
  for (const std::string_view own : {"persist", "offline"}) job.erase(own);
  for (const auto& [written, stored] : {std::pair("job_args", "args"), std::pair("job_kwargs", "kwargs")}) {
    if (job.contains(written)) job.set(stored, Value(job.get(written)));
    job.erase(written);
  }
  if (!state::has_slots(job)) check_schedule(calls, Dict{{state.name, job}}, NameKind::function);
}

/// What the states that call something else will call.
void check_callees(CallChecker& calls, const state::LowState& state, Dict given) {
  const std::string function = state.full_function();
  given.erase("name");
  if (state.module == "module") {
    check_module_calls(calls, state, given);
  } else if (function == "schedule.present") {
    check_scheduling(calls, state, std::move(given));
  } else if (function == "salt.runner" || function == "salt.wheel") {
    calls.runner(state.name, Args{{}, std::move(given)}, state.pos);
  } else if (function == "salt.state") {
    calls.require_sls(given.get("sls"), given.get("saltenv"), state.pos);
  } else if (function == "salt.function") {
    const Value& listed = given.get("arg");
    Args args = to_args(to_list(listed.is_string() ? Value(split_words(listed.as_string())) : listed));
    if (given.get("kwarg").is_dict()) args.keywords.update(given.get("kwarg").as_dict());
    const bool is_known = !holds_unknown(given.get("kwarg"));
    calls.function(state.name, is_known ? std::optional(args) : std::nullopt, state.pos);
  }
}

void check_named_calls(CallChecker& calls, const state::LowState& state, const Signature& signature) {
  Compilation& compilation = calls.compilation();
  check_slots(calls, state.name);
  for (const auto& [key, value] : state.arguments) check_slots(calls, value);
  for (const Error& slip : state::RetryPolicy(state.arguments.get("retry")).passed_over) {
    compilation.report(rules::passed_over, slip, holds_unknown(slip.message()));
  }
  try {
    for (const std::string_view guard : {"onlyif", "unless"}) check_guards(calls, state.arguments.get(guard));
    if (state.module == "module" || state.module == "salt" || state.module == "schedule") {
      check_callees(calls, state, state::arguments_for(state, signature).keywords);
    }
  } catch (Error& error) {
    compilation.report(rules::argument, error.at(state.pos), compilation.state_trace.is_doubtful(error));
  }
}

/// Whether letters were swapped, or one was added, dropped or changed.
bool is_slip_for(std::string_view written, std::string_view name) {
  if (std::is_permutation(written.begin(), written.end(), name.begin(), name.end())) return true;
  const auto same_at_start =
      std::mismatch(written.begin(), written.end(), name.begin(), name.end()).first - written.begin();
  written.remove_prefix(same_at_start);
  name.remove_prefix(same_at_start);
  const auto same_at_end =
      std::mismatch(written.rbegin(), written.rend(), name.rbegin(), name.rend()).first - written.rbegin();
  return std::max(written.size(), name.size()) - same_at_end <= 1;
}

/// A state that takes any keyword is told only of one that looks like a slip of the pen.
void report_unknown_argument(Compilation& compilation, const Signature& signature, const Value& key, bool takes_any) {
  Strings known = state::global_argument_names();
  for (const Parameter& parameter : signature.parameters) known.emplace_back(parameter.name);
  if (takes_any) std::erase_if(known, [&](const std::string& name) { return !is_slip_for(key.as_string(), name); });
  if (known.empty()) return;
  const bool is_refused = !takes_any && !signature.warns_of_unknown;
  compilation.report(is_refused ? rules::argument : rules::ignored_argument,
                     Error(key.pos(), "'{}' is not an argument of '{}'", key, signature.name).suggest(key.str(), known),
                     holds_unknown(key));
}

void check_arguments(Compilation& compilation, const state::LowState& state, const Signature& signature) {
  const bool takes_any =
      std::any_of(signature.parameters.begin(), signature.parameters.end(),
                  [](const Parameter& parameter) { return parameter.role == Parameter::Role::keywords; });
  Args args = state::arguments_for(state, signature);
  List unknown;
  for (const auto& entry : args.keywords) {
    const std::string& name = entry.key.as_string();
    if (!signature.find(name) && !name.starts_with("__") && name != "name") unknown.push_back(entry.key);
  }
  for (const Value& key : unknown) {
    report_unknown_argument(compilation, signature, key, takes_any);
    args.keywords.erase_key(key);
  }
  try {
    const BoundArguments bound(signature, args);
  } catch (Error& error) {
    const auto is_filled_later = [&](const Dict::Entry& entry) {
      const bool is_blamed = error.pos() == entry.key.pos() || error.pos() == entry.value.pos();
      return is_blamed && (holds_unknown(entry.value) || state::has_slots(entry.value));
    };
    const bool is_doubtful = std::any_of(args.keywords.begin(), args.keywords.end(), is_filled_later);
    compilation.report(rules::argument, error.at(state.pos),
                       is_doubtful || (error.pos() == state.pos && compilation.state_trace.has_gaps));
  }
}

}  // namespace

void check_state_calls(CallChecker& calls) {
  Compilation& compilation = calls.compilation();
  for (const state::LowState& state : compilation.graph.states) {
    if (const StateFunction* function = compilation.context.registry().find_state(state.full_function())) {
      check_arguments(compilation, state, function->signature);
      check_named_calls(calls, state, function->signature);
    } else {
      report_missing_state(compilation, state);
    }
  }
}

}  // namespace brine::inspect
