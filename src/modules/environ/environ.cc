#include "base/text.h"
#include "function/plan.h"
#include "function/registry.h"
#include "os/daemon.h"
#include "os/process.h"
#include "os/write.h"

namespace brine::modules {
namespace {

struct EnvironArgs {
  std::string name;
  Strings names;
  Value value;
  Value fallback = "";
  bool false_unsets = false;
  bool clear_all = false;
};

using A = EnvironArgs;

/// The variables that would change, with None for those that go.
Dict differences(const A& args) {
  const Dict wanted = args.value.is_dict() ? args.value.as_dict() : Dict{{args.name, args.value}};
  Dict changes;
  for (const auto& [name, value] : args.clear_all ? os::environment() : decltype(os::environment()){}) {
    if (!wanted.contains(name)) changes.set(name, args.false_unsets ? Value() : Value(""));
  }
  for (const auto& [name, value] : wanted) {
    const bool is_false = value.is_bool() && !value.truthy();
    if (!is_false && !value.is_string() && !value.is_number())
      throw Error("Environ value must be string, dict or False");
    const auto text = !is_false           ? std::optional(value.str())
                      : args.false_unsets ? std::nullopt
                                          : std::optional<std::string>("");
    if (os::get_env(name.str()) != text) changes.set(name, text ? Value(*text) : Value());
  }
  return changes;
}

void set_variables(const Dict& changes) {
  os::require_write_access("the environment");
  os::refuse_with_threads("Changing the environment");
  for (const auto& [name, value] : changes)
    os::set_env(name.str(), value.is_none() ? std::nullopt : std::optional(value.str()));
}

Plan setenv_state(Context&, const A& args) {
  const Dict changes = differences(args);
  if (changes.empty()) return Plan::nothing("Environ values were already set with the correct values");
  return Plan::of("Environ values will be changed", "Environ values were set",
                  {.changes = changes, .apply = [changes](Outcome&) { set_variables(changes); }});
}

Value get(Context&, const A& args) {
  const auto value = os::get_env(args.name);
  return value ? Value::text_or_bytes(*value) : args.fallback;
}

Value setval(Context&, const A& args) {
  set_variables(differences(args));
  const auto value = os::get_env(args.name);
  return value ? Value(*value) : Value();
}

Value setenv_function(Context&, const A& args) {
  Dict result = args.value.as_dict();
  const Dict changes = differences(args);
  set_variables(changes);
  result.update(changes);
  return result;
}

Value has_value(Context&, const A& args) {
  const auto value = os::get_env(args.name);
  return value && (args.value.is_none() || *value == args.value.str());
}

Value item(Context& context, const A& args) {
  Dict values;
  for (const std::string& name : args.names) values.set(name, get(context, {.name = name, .fallback = args.fallback}));
  return values;
}

Value items(Context&, const NoArgs&) {
  Dict values;
  for (const auto& [name, value] : os::environment()) values.set(name, Value::text_or_bytes(value));
  return values;
}

Declaration<A> setting(Declaration<A> declaration) {
  return declaration.optional("false_unsets", &A::false_unsets, "False removes a variable rather than empties it.")
      .optional("clear_all", &A::clear_all, "Treat every other variable as False.")
      .inert({"permanent"}, "Only Windows uses it.")
      .unsupported({"update_minion"});
}

}  // namespace

void declare_environ(Module& module) {
  const std::string_view fallback_doc = "Returned for a variable that is not set.";
  setting(module.state("environ.setenv", &setenv_state, "Set environment variables for the rest of the run.")
              .required("name", &A::name, "The variable, unless `value` is a dict.")
              .required("value", &A::value, "Its value, False, or a dict of variables."))
      .example("DEPLOY_STAGE:\n  environ.setenv:\n    - value: canary");
  setting(module.function("environ.setval", &setval, "Set a variable for the rest of the job.")
              .required("key", &A::name, "The variable.")
              .required("val", &A::value, "Its value, or False."))
      .example("salt '*' environ.setval STAGE canary");
  setting(module.function("environ.setenv", &setenv_function, "Set variables for the rest of the job.")
              .required("environ", &A::value, "A dict of variables."))
      .example("salt '*' environ.setenv '{STAGE: canary}'");
  module.function("environ.get", &get, "Return one environment variable.")
      .required("key", &A::name, "The variable.")
      .optional("default", &A::fallback, fallback_doc)
      .example("salt '*' environ.get PATH");
  module.function("environ.has_value", &has_value, "Return whether a variable is set.")
      .required("key", &A::name, "The variable.")
      .optional("value", &A::value, "The value that it must have.")
      .example("salt '*' environ.has_value http_proxy");
  module.function("environ.item", &item, "Return some variables.")
      .required("keys", &A::names, "The variables.")
      .optional("default", &A::fallback, fallback_doc)
      .example("salt '*' environ.item '[PATH, HOME]'");
  module.function("environ.items", &items, "Return the whole environment.").example("salt '*' environ.items");
}

}  // namespace brine::modules
