#include "inspect/calls.h"

#include "base/data.h"
#include "base/text.h"
#include "function/salt_names.h"
#include "render/sls_files.h"
#include "state/slots.h"

namespace brine::inspect {
namespace {

bool is_known_now(const Value& value) { return !holds_unknown(value) && !state::has_slots(value); }

/// The SLS names that a function such as state.apply is given.
Value mods_of(const Signature& signature, const Args& args) {
  if (!signature.name.starts_with("state.") || signature.parameters.empty() || signature.parameters[0].name != "mods")
    return {};
  return args.positional.empty() ? args.keywords.get("mods") : args.positional.front();
}

}  // namespace

void CallChecker::function(const Value& name, const std::optional<Args>& args, Pos place) {
  if (!is_known_now(name)) return;
  if (name.pos()) place = name.pos();
  const Registry& registry = compilation_.context.registry();
  const Function* found = registry.find_function(name.str());
  if (!found) {
    const std::string message = with_hint(fmt::format("Brine has no function '{}'", name), NameKind::function,
                                          name.str(), compilation_.context);
    return compilation_.report(rules::function, Error(place, "{}", message), false);
  }
  if (!args) return;
  check_arguments(found->signature, *args, place);
  if (!found->signature.name.ends_with("_exists"))
    require_sls(mods_of(found->signature, *args), args->keywords.get("saltenv"), place);
}

void CallChecker::runner(const Value& name, const std::optional<Args>& args, Pos place) {
  if (!is_known_now(name)) return;
  if (name.pos()) place = name.pos();
  const Function* found = compilation_.own_code.find_runner(name.str());
  if (!found) found = runners_.find_function(name.str());
  if (!found) {
    const std::string message = with_hint(fmt::format("Brine has no runner '{}'", name), NameKind::runner, name.str(),
                                          runners_.function_names());
    return compilation_.report(rules::function, Error(place, "{}", message),
                               compilation_.own_code.has_declined("runners", name.str()));
  }
  if (!args) return;
  check_arguments(found->signature, *args, place);
  const Value mods = mods_of(found->signature, *args);
  const Value& saltenv = args->keywords.get("saltenv");
  if (!is_known_now(mods) || !is_known_now(saltenv)) return;
  for (const std::string& written : comma_list(mods)) {
    Value sls = written;
    sls.set_pos(mods.pos() ? mods.pos() : place);
    orchestrations.push_back({saltenv.truthy() ? saltenv.str() : "base", sls});
  }
}

void CallChecker::require_sls(const Value& names, const Value& saltenv, Pos place) {
  if (!names.truthy() || !is_known_now(names) || !is_known_now(saltenv)) return;
  FileSource& files = compilation_.context.files();
  const std::string environment = saltenv.truthy() ? saltenv.str() : compilation_.context.saltenv();
  for (const std::string& pattern : comma_list(names)) {
    const std::string name = render::expand_sls_pattern(files, environment, pattern).front();
    if (render::find_sls(files, environment, name)) continue;
    Error error(names.pos() ? names.pos() : place, "No matching sls found for '{}' in env '{}'", name, environment);
    compilation_.report(rules::sls, render::suggest_sls(error, name, render::list_sls(files, environment)), false);
  }
}

void CallChecker::check_arguments(const Signature& signature, const Args& args, Pos place) {
  try {
    const BoundArguments bound(signature, args);
    for (const Value& name : bound.unknown()) {
      compilation_.report(rules::ignored_argument,
                          Error(name.pos(), "{}", unknown_argument_message(signature, name.str())).at(place), false);
    }
  } catch (Error& error) {
    // A value that is filled in later may well have the right type, but no value mends a keyword's name.
    const bool blames_name = contains(error.message(), "invalid keyword argument") && !holds_unknown(error.message());
    const bool is_complete =
        is_known_now(args.positional) && is_known_now(args.keywords) && !compilation_.state_trace.has_gaps;
    compilation_.report(rules::argument, error.at(place), !blames_name && !is_complete);
  }
}

}  // namespace brine::inspect
