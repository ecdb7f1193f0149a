#include "python/functions.h"

#include <array>

#include "base/data.h"
#include "base/text.h"
#include "os/process.h"
#include "os/write.h"
#include "python/services.h"
#include "python/tree_code.h"

namespace brine::python {
namespace {

using Role = Parameter::Role;

/// The argument struct of every such function.
struct Arguments {
  static constexpr std::size_t most_named = 96;

  std::array<std::optional<Value>, most_named> named;  // in the order of the signature's parameters
  List rest;
  Dict keywords;
  Value low;
  Value triggers;  // for `mod_watch`
};

Signature signature_of(const PythonCallable& callable) {
  Signature signature{.name = callable.name,
                      .doc = callable.documentation,
                      .self_contained = !callable.is_of_fallback,  // under an Observer, the host sees to that
                      .make_arguments = []() -> void* { return new Arguments(); },
                      .destroy_arguments = [](void* arguments) { delete static_cast<Arguments*>(arguments); }};
  const Value& description = callable.description;
  if (description["outputter"].is_string()) signature.outputter = description["outputter"].as_string();
  signature.defaults = description["defaults"].as_dict();
  const Arguments layout;
  const auto add = [&](std::string_view name, Role role, const auto& member) {
    const auto offset = reinterpret_cast<const char*>(&member) - reinterpret_cast<const char*>(&layout);
    signature.parameters.push_back({name, "", role, field_type(&member), static_cast<std::size_t>(offset)});
  };
  const auto add_named = [&](const Value& names) {
    for (const Value& name : names.as_list()) {
      if (signature.parameters.size() >= Arguments::most_named)
        throw Error("{} has too many parameters", callable.name);
      add(name.as_string(), signature.defaults.contains(name.as_string()) ? Role::optional : Role::required,
          layout.named[signature.parameters.size()]);
    }
  };
  add_named(description["positional"]);
  if (description["takes_rest"].truthy()) add("args", Role::rest, layout.rest);
  add_named(description["by_name"]);
  if (description["takes_keywords"].truthy()) add("kwargs", Role::keywords, layout.keywords);
  if (callable.kind == "states") add("__low__", Role::optional, layout.low);
  if (callable.name.ends_with(".mod_watch") && description["takes_keywords"].truthy() && !signature.find("__reqs__"))
    add("__reqs__", Role::optional, layout.triggers);
  return signature;
}

/// By name, unless more positional arguments follow them.
Args args_from(const Signature& signature, const Arguments& bound) {
  Args args{.keywords = bound.keywords};
  bool is_positional = !bound.rest.empty();
  for (std::size_t number = 0; number < signature.parameters.size(); ++number) {
    const Parameter& parameter = signature.parameters[number];
    if (parameter.role == Role::rest) is_positional = false;
    if (parameter.type != FieldType::given_value || !bound.named[number]) continue;
    if (is_positional) {
      args.positional.push_back(*bound.named[number]);
    } else {
      args.keywords.set(parameter.name, *bound.named[number]);
    }
  }
  args.positional.insert(args.positional.end(), bound.rest.begin(), bound.rest.end());
  const Value triggers = bound.triggers.is_list() ? bound.triggers : args.keywords.get("__reqs__");
  if (triggers.is_list() && triggers.truthy()) args.keywords.set("__reqs__", Dict{{"watch", triggers}});
  return args;
}

Value run_function(const Function& self, Context& context, const void* arguments) {
  const PythonCallable& callable = *static_cast<const PythonCallable::Shape<Value>&>(self).owner;
  Args args = args_from(self.signature, *static_cast<const Arguments*>(arguments));
  if (!context.nested && callable.description["takes_keywords"].truthy())
    args.keywords.update({{"__pub_fun", callable.name}, {"__pub_jid", context.jid}, {"__pub_pid", os::process_id()}});
  return callable.code.invoke(context, callable, args);
}

std::string comment_of(const Value& comment) {
  return comment.is_sequence() ? join(to_strings(comment), "\n") : comment.str();
}

void take_result(const PythonCallable& callable, const Value& returned, Outcome& outcome) {
  const auto malformed = [&](std::string_view why) {
    return Error(callable.position(), "The state {} must return a dictionary {}, but returned {}", callable.name, why,
                 returned.repr());
  };
  for (const char* key : {"name", "result", "changes", "comment"}) {
    if (!returned.is_dict() || !returned.as_dict().contains(key))
      throw malformed("with name, result, changes and comment");
  }
  if (!returned["changes"].is_dict()) throw malformed("whose changes are a dictionary");
  if (!returned["result"].is_bool() && !returned["result"].is_none())
    throw malformed("whose result is True, False or None");
  outcome.result = returned["result"].is_none() ? std::nullopt : std::optional(returned["result"].truthy());
  outcome.changes = returned["changes"].as_dict();
  outcome.comment = comment_of(returned["comment"]);
  outcome.warnings = to_strings(returned["warnings"]);
}

/// Such a state looks and acts in one call, and is trusted to heed `__opts__["test"]`.
Plan plan_state(const StateFunction& self, Context& context, const void* arguments) {
  const PythonCallable& callable = *static_cast<const PythonCallable::Shape<Plan>&>(self).owner;
  const auto& bound = *static_cast<const Arguments*>(arguments);
  const auto running = [&](bool is_dry) {
    return [&callable, &context, &bound, is_dry](Outcome& outcome) {
      const os::WriteAccess its_own_duty(os::WriteAccess::allowed);
      const DryRunSetting setting(context, is_dry);
      Dict dunders{{"__env__", context.saltenv()}};
      if (bound.low.is_dict()) dunders.set("__low__", bound.low);
      take_result(callable,
                  callable.code.invoke(context, callable, args_from(callable.state.signature, bound), dunders),
                  outcome);
    };
  };
  Plan plan = Plan::of("", "", {.apply = running(false)});
  plan.rehearse = running(true);
  return plan;
}

std::string documentation_of(const Value& description, bool is_of_fallback) {
  return fmt::format("{}{}From {}{}.", description["doc"], description["doc"].truthy() ? "\n\n" : "",
                     is_of_fallback ? "python_fallback: " : "the tree's own ", description["file"]);
}

}  // namespace

PythonCallable::PythonCallable(TreeCode& code, std::string_view kind, std::string_view name, Value description,
                               bool is_of_fallback)
    : code(code),
      kind(kind),
      name(name),
      description(std::move(description)),
      is_of_fallback(is_of_fallback),
      documentation(documentation_of(this->description, is_of_fallback)) {
  function.signature = state.signature = signature_of(*this);
  function.owner = state.owner = this;
  function.trampoline = &run_function;
  state.trampoline = &plan_state;
}

Pos PythonCallable::position() const {
  if (!position_) position_ = position_of(description["file"].str(), description["line"].as_int());
  return *position_;
}

}  // namespace brine::python
