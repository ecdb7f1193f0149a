#include <algorithm>

#include "base/text.h"
#include "function/plan.h"
#include "function/registry.h"

namespace brine::modules {
namespace {

struct ModuleArgs {
  std::string name;
  Dict given;
};

struct Call {
  std::string label;  // "test.echo", or "test.echo:2" where one function is called twice
  Args args;

  std::string function() const { return label.substr(0, label.find(':')); }
};

/// "function: [arguments]", in which a dict gives keywords.
std::vector<Call> listed_calls(const ModuleArgs& args) {
  std::vector<Call> calls;
  for (const auto& [key, value] : args.given) {
    if (!contains(key.str(), ".")) continue;
    Call& call = calls.emplace_back(Call{key.str(), {}});
    for (const Value& item : value.is_sequence() ? value.as_list() : value.is_none() ? List{} : List{value}) {
      if (item.is_dict()) {
        call.args.keywords.update(item.as_dict());
      } else {
        call.args.positional.push_back(item);
      }
    }
  }
  return calls;
}

/// The older form: `name` is the function, and its arguments stand beside it, with "m_" before those that clash.
Args arguments_beside(const ModuleArgs& args, const Signature& signature) {
  Args call;
  List rest;
  for (const auto& [key, value] : args.given) {
    const std::string written = key.str();
    const std::string name =
        written.starts_with("m_") && signature.find(written) == nullptr ? written.substr(2) : written;
    const Parameter* parameter = signature.find(name);
    if (name == "kwargs" && value.is_dict()) {
      call.keywords.update(value.as_dict());
    } else if (parameter != nullptr && parameter->role == Parameter::Role::rest) {
      rest = value.is_sequence() ? value.as_list() : List{value};
    } else if (name != "sfun") {
      call.keywords.set(name, value);
    }
  }
  // What comes before the remaining arguments has to be given by position too.
  for (const Parameter& parameter : signature.parameters) {
    if (rest.empty() || !call.keywords.contains(parameter.name)) break;
    call.positional.push_back(call.keywords.get(parameter.name));
    call.keywords.erase(parameter.name);
  }
  call.positional.insert(call.positional.end(), rest.begin(), rest.end());
  return call;
}

bool means_failure(const Value& result) {
  if (result.is_bool()) return !result.truthy();
  if (!result.is_dict()) return false;
  if (result["result"] == Value(false) || result["retcode"].truthy()) return true;
  const Dict& entries = result.as_dict();  // the return of state.apply and the like
  return std::any_of(entries.begin(), entries.end(),
                     [](const Dict::Entry& entry) { return entry.value["result"] == Value(false); });
}

Plan plan_named_call(Context& context, const ModuleArgs& args) {
  const Function* function = context.registry().find_function(args.name);
  if (function == nullptr) throw Error("Module function {} is not available", args.name);
  const Args call = arguments_beside(args, function->signature);
  const BoundArguments checked(function->signature, call);
  return Plan::of(fmt::format("Module function {} is set to execute", args.name),
                  fmt::format("Module function {} executed", args.name),
                  {.apply = [&context, &args, call](Outcome& outcome) {
                    try {
                      const Value result = context.call(args.name, call);
                      if (!result.is_none()) outcome.changes.set("ret", result);
                      if (means_failure(result)) outcome.result = false;
                    } catch (const Error& error) {
                      throw Error("Module function {} threw an exception. Exception: {}", args.name, error.message());
                    }
                  }});
}

void make_calls(Context& context, const std::vector<Call>& calls, Outcome& outcome) {
  Strings successes;
  Strings failures;
  for (const Call& call : calls) {
    try {
      const Value result = context.call(call.function(), call.args);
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

Plan run(Context& context, const ModuleArgs& args) {
  const std::vector<Call> calls = listed_calls(args);
  if (calls.empty()) return plan_named_call(context, args);
  Strings labels;
  for (const Call& call : calls) {
    const Function* function = context.registry().find_function(call.function());
    if (function == nullptr) throw Error("Unavailable function: {}.", call.function());
    const BoundArguments checked(function->signature, call.args);
    labels.push_back(call.label);
  }
  return Plan::of(fmt::format("Function{} {} to be executed.", labels.size() > 1 ? "s" : "", join(labels, ", ")), "",
                  {.apply = [&context, calls](Outcome& outcome) { make_calls(context, calls, outcome); }});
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
