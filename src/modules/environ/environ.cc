#include "base/text.h"
#include "function/daemon.h"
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
  bool update_minion = false;

  Dict wanted() const { return value.is_dict() ? value.as_dict() : Dict{{name, value}}; }
};

using A = EnvironArgs;

/// The variables that would change, with None for those that go.
Dict differences(const A& args) {
  const Dict wanted = args.wanted();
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

/// The daemon gets every variable that is named, since salt-call may have had one already that the daemon lacks.
void update_daemon(Context& context, const A& args, Dict variables) {
  DaemonData* daemon = context.services().daemon_data;
  if (daemon == nullptr) return;
  for (const std::string& name : args.wanted().key_names()) {
    const auto value = os::get_env(name);
    variables.set(name, value ? Value(*value) : Value());
  }
  daemon->set_environment(variables);
}

void set_variables(Context& context, const A& args, const Dict& changes) {
  os::require_write_access("the environment");
  os::refuse_with_threads("Changing the environment");
  for (const auto& [name, value] : changes)
    os::set_env(name.str(), value.is_none() ? std::nullopt : std::optional(value.str()));
  if (args.update_minion) update_daemon(context, args, changes);
}

Plan setenv_state(Context& context, const A& args) {
  const Dict changes = differences(args);
  if (changes.empty()) return Plan::nothing("Environ values were already set with the correct values");
  return Plan::of(
      "Environ values will be changed", "Environ values were set",
      {.changes = changes, .apply = [&context, &args, changes](Outcome&) { set_variables(context, args, changes); }});
}

Value get(Context&, const A& args) {
  const auto value = os::get_env(args.name);
  return value ? Value::text_or_bytes(*value) : args.fallback;
}

Value setval(Context& context, const A& args) {
  set_variables(context, args, differences(args));
  const auto value = os::get_env(args.name);
  return value ? Value(*value) : Value();
}

Value setenv_function(Context& context, const A& args) {
  Dict result = args.value.as_dict();
  const Dict changes = differences(args);
  set_variables(context, args, changes);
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
      .optional("update_minion", &A::update_minion, "Set them in the minion daemon too, for later jobs.")
      .inert({"permanent"}, "Only Windows uses it.");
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
