#include "inspect/state_calls.h"

#include <algorithm>

#include "base/text.h"
#include "function/sources.h"
#include "state/call.h"
#include "state/slots.h"

namespace brine::inspect {
namespace {

void report_missing_state(Compilation& compilation, const state::LowState& state) {
  Context& context = compilation.context;
  const std::string name = state.full_function();
  const std::string custom = fmt::format("_states/{}.py", state.module);
  const Error error =
      context.files().fetch(state.saltenv, custom)
          ? Error(state.pos, "'{}' comes from the tree's own {}; states in Python are not supported", name, custom)
          : Error(state.pos, "Brine has no state '{}'", name).suggest(name, context.registry().state_names());
  compilation.report(rules::function, error, holds_unknown(name));
}

void require_function(Compilation& compilation, const Value& name) {
  const Registry& registry = compilation.context.registry();
  if (registry.find_function(name.str())) return;
  compilation.report(
      rules::function,
      Error(name.pos(), "Brine has no function '{}'", name).suggest(name.str(), registry.function_names()),
      holds_unknown(name));
}

/// The execution functions that guards and the `module` states name.
void check_named_functions(Compilation& compilation, const state::LowState& state) {
  bool names_function = false;
  for (const auto& [key, value] : state.arguments) {
    if (state.module == "module" && contains(key.as_string(), ".")) {
      names_function = true;
      require_function(compilation, key);
    }
    if (!value.is_list() || (key.as_string() != "onlyif" && key.as_string() != "unless")) continue;
    for (const Value& guard : value.as_list()) {
      if (guard["fun"].truthy()) require_function(compilation, guard["fun"]);
    }
  }
  if (state.module == "module" && !names_function) require_function(compilation, state.name);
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

void check_state_calls(Compilation& compilation) {
  for (const state::LowState& state : compilation.graph.states) {
    if (const StateFunction* function = compilation.context.registry().find_state(state.full_function())) {
      check_arguments(compilation, state, function->signature);
      check_named_functions(compilation, state);
    } else {
      report_missing_state(compilation, state);
    }
  }
}

}  // namespace brine::inspect
