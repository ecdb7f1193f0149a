#include <algorithm>

#include "base/text.h"
#include "function/passed_over.h"
#include "function/plan.h"
#include "function/registry.h"
#include "function/salt_names.h"
#include "modules/module/calls.h"
#include "modules/returners/returners.h"
#include "os/clock.h"

namespace brine::modules {
namespace {

struct ModuleArgs {
  std::string name;
  Dict given;
};

using Call = ModuleCalls::Call;

/// At any depth, as in the return of state.apply.
bool holds_failure(const Value& result) {
  if (!result.is_dict()) return false;
  if (result["result"].same_as(false) || result["retcode"].truthy()) return true;
  const Dict& entries = result.as_dict();
  return std::any_of(entries.begin(), entries.end(),
                     [](const Dict::Entry& entry) { return holds_failure(entry.value); });
}

bool means_failure(const Value& result) { return result.is_bool() ? !result.truthy() : holds_failure(result); }

/// The state's `returner` gets the result too.
Value make_call(Context& context, const Call& call, const Value& returner) {
  Value result = context.call(call.function(), call.args);
  if (!returner.truthy()) return result;
  const std::string jid = os::format_time(os::unix_time(), "%Y%m%d%H%M%S%f", os::Zone::utc);
  // Salt has it under `ret` here, where the returners themselves look for `return`.
  returners::hand_over(
      context, returners::names_in({returner}),
      Dict{{"id", context.minion_id()}, {"ret", result}, {"return", result}, {"fun", call.function()}, {"jid", jid}});
  return result;
}

Plan plan_named_call(Context& context, const Call& call, const Value& returner) {
  return Plan::of(fmt::format("Module function {} is set to execute", call.label),
                  fmt::format("Module function {} executed", call.label),
                  {.apply = [&context, call, returner](Outcome& outcome) {
                    try {
                      const Value result = make_call(context, call, returner);
                      outcome.changes.set("ret", result);
                      if (means_failure(result)) outcome.result = false;
                    } catch (const Error& error) {
                      throw Error("Module function {} threw an exception. Exception: {}", call.label, error.message());
                    }
                  }});
}

void make_calls(Context& context, const std::vector<Call>& calls, const Value& returner, Outcome& outcome) {
  Strings successes;
  Strings failures;
  for (const Call& call : calls) {
    try {
      const Value result = make_call(context, call, returner);
      const Value& said = result["comment"].truthy() ? result["comment"] : result;
      if (means_failure(result)) {
        failures.push_back(fmt::format("'{}': {}", call.label, said));
        continue;
      }
      successes.push_back(
          fmt::format("{}: {}", call.label, result.is_dict() && !result["comment"].truthy() ? "Success" : said.str()));
      outcome.changes.set(call.label, result);
    } catch (const Error& error) {
      failures.push_back(fmt::format("'{}' failed: {}", call.label, error.message()));
    }
  }
  outcome.comment = join(successes, ", ");
  if (!failures.empty()) outcome.fail(join(failures, ", "));
}

Plan plan_listed_calls(Context& context, const std::vector<Call>& calls, const Value& returner) {
  Strings labels;
  for (const Call& call : calls) labels.push_back(call.label.str());
  return Plan::of(
      fmt::format("Function{} {} to be executed.", labels.size() > 1 ? "s" : "", join(labels, ", ")), "",
      {.apply = [&context, calls, returner](Outcome& outcome) { make_calls(context, calls, returner, outcome); }});
}

Plan run(Context& context, const ModuleArgs& args) {
  const ModuleCalls wanted(context.registry(), args.name, args.given);
  for (const Call& call : wanted.calls) {
    const Function* function = context.registry().find_function(call.function());
    if (function == nullptr) {
      Error missing = wanted.is_older_form ? Error("Module function {} is not available", call.label)
                                           : Error("Unavailable function: {}.", call.function());
      const std::string hint = hint_for_missing(NameKind::function, call.function(), context);
      if (!hint.empty()) missing.note(call.label.pos(), "{}", hint);
      throw std::move(missing);
    }
    const BoundArguments checked(function->signature, call.args);
  }
  const Value& returner = args.given.get("returner");
  Plan plan = wanted.is_older_form ? plan_named_call(context, wanted.calls.front(), returner)
                                   : plan_listed_calls(context, wanted.calls, returner);
  for (const Error& slip : wanted.passed_over) plan.warnings.push_back(as_warning(slip));
  return plan;
}

Plan wait(Context&, const ModuleArgs&) { return Plan::nothing(""); }

}  // namespace

void declare_module_states(Module& module) {
  const auto state = [&](std::string_view name, auto body, std::string_view doc, std::string_view example) {
    module.state(name, body, doc)
        .required("name", &ModuleArgs::name, "In the older form, the function.")
        .keywords("kwargs", &ModuleArgs::given, "Each `function: [arguments]`; in the older form, the arguments.")
        .example(example);
  };
  const std::string_view waiting =
      "reload units:\n  module.wait:\n    - service.systemctl_reload: []\n    - watch:\n      - file: app.service";
  state("module.run", &run, "Call execution functions.",
        "greet:\n  module.run:\n    - test.echo:\n      - text: hello");
  state("module.wait", &wait, "Call execution functions when a watched state changes.", waiting);
  module.state_alias("module.watch", "module.wait");
  state("module.mod_watch", &run, "Call the functions after a watched change.", waiting);
}

}  // namespace brine::modules
