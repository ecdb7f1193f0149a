// States that pretend, for trying out requisites and for notes in a run's report.

#include "base/chance.h"
#include "base/data.h"
#include "base/text.h"
#include "function/plan.h"
#include "function/registry.h"

namespace brine::modules {
namespace {

Dict pretended_changes() { return {{"testing", Dict{{"old", "Unchanged"}, {"new", "Something pretended to change"}}}}; }

/// A plan whose real run gives `real`, and whose dry run gives `dry`.
Plan pretend(const Outcome& real, const Outcome& dry) {
  Plan plan = Plan::of(dry.comment, real.comment, {.apply = [real](Outcome& outcome) { outcome = real; }});
  plan.rehearse = [dry](Outcome& outcome) { outcome = dry; };
  return plan;
}

struct PretendArgs {
  Value name;
  Strings comment;
  Dict others;

  std::string comment_or(const char* usual) const { return comment.empty() ? usual : join(comment, "\n"); }
};

struct ParameterArgs {
  Value name;
  Dict parameters;
};

Plan hold_parameters(Context&, const ParameterArgs&) { return Plan::nothing(""); }
Plan nop(Context&, const PretendArgs&) { return Plan::nothing("Success!"); }

Plan succeed_without_changes(Context&, const PretendArgs& args) { return Plan::nothing(args.comment_or("Success!")); }

Plan fail_without_changes(Context&, const PretendArgs& args) {
  return pretend({false, args.comment_or("Failure!")}, {false, "If we weren't testing, this would be a failure!"});
}

Plan succeed_with_changes(Context&, const PretendArgs& args) {
  return Plan::of("If we weren't testing, this would be successful with changes", args.comment_or("Success!"),
                  {pretended_changes()});
}

Plan fail_with_changes(Context&, const PretendArgs& args) {
  return pretend({false, args.comment_or("Failure!"), pretended_changes()},
                 {std::nullopt, "If we weren't testing, this would be failed with changes", pretended_changes()});
}

struct ConfigurableArgs {
  Value name;
  Value changes = true;
  Value result = true;
  std::string comment;
  Strings warnings;
  bool allow_test_mode_failure = false;
};

bool true_false_or_random(const Value& choice, std::string_view option) {
  if (choice.is_bool()) return choice.truthy();
  if (to_lower(choice.str()) == "random") return random_share() < 0.5;
  throw Error(choice.pos(), "the state option '{}' must be either True, False, or 'Random'", option);
}

Plan configurable(Context&, const ConfigurableArgs& args) {
  const bool changes = true_false_or_random(args.changes, "changes");
  const Outcome real{true_false_or_random(args.result, "result"), args.comment, changes ? pretended_changes() : Dict(),
                     args.warnings};
  Outcome dry = real;
  if (dry.comment.empty()) dry.comment = "This is a test";
  if (!args.allow_test_mode_failure || real.result == true) dry.result = changes ? std::nullopt : std::optional(true);
  return pretend(real, dry);
}

struct NotificationArgs {
  Value name;
  Value text;
  Dict others;
};

Plan show_notification(Context&, const NotificationArgs& args) {
  if (!args.text.truthy()) throw Error("Missing required argument text.");
  return Plan::nothing(args.text.is_list() ? join(to_strings(args.text), "\n") : args.text.str());
}

struct WatchArgs {
  Value name;
  List triggers;
  bool result = true;
  std::string comment = "Watch statement fired.";
};

Plan mod_watch(Context&, const WatchArgs& args) {
  Strings changed;
  for (const Value& state : args.triggers) changed.push_back(fmt::format("{}: {}", state["state"], state["__id__"]));
  const Outcome outcome{args.result, args.comment, {{"Requisites with changes", changed}}};
  return pretend(outcome, outcome);
}

struct CheckPillarArgs {
  Value name;
  Strings present;
  Strings boolean;
  Strings integer;
  Strings string;
  Strings listing;
  Strings dictionary;
  bool verbose = false;
};

Plan check_pillar(Context& context, const CheckPillarArgs& args) {
  const std::pair<const Strings&, std::string_view> checks[] = {{args.present, ""},     {args.boolean, "bool"},
                                                                {args.integer, "int"},  {args.string, "str"},
                                                                {args.listing, "list"}, {args.dictionary, "dict"}};
  std::string failures;
  std::string passes;
  for (const auto& [keys, type] : checks) {
    for (const std::string& key : keys) {
      const Value* value = traverse(context.pillar(), key);
      if (!value || value->is_none()) {
        failures += fmt::format("Pillar key \"{}\" is missing.\n", key);
      } else if (!type.empty() && value->type_name() != type) {
        failures += fmt::format("Pillar key \"{}\" is not <class '{}'>.\n", key, type);
      } else {
        passes += fmt::format("- {} ({})\n", key, type.empty() ? "None" : fmt::format("<class '{}'>", type));
      }
    }
  }
  if (failures.empty() && passes.empty()) throw Error("test.check_pillar names no pillar key to check");
  const std::string comment =
      failures + (args.verbose && !passes.empty() ? "Those keys passed the check:\n" + passes : "");
  if (!failures.empty()) throw Error("{}", comment);
  return Plan::nothing(comment);
}

void declare_pretence(Module& module, std::string_view name, Plan (*body)(Context&, const PretendArgs&),
                      std::string_view doc) {
  module.state(name, body, doc)
      .required("name", &PretendArgs::name, "Any name.")
      .optional("comment", &PretendArgs::comment, "The comment to report.")
      .keywords("kwargs", &PretendArgs::others, "Anything, for other states to `use`.");
}

}  // namespace

void declare_stateconf(Module& module) {
  module.state("stateconf.set", &hold_parameters, "Hold the parameters of a `#!stateconf` file; it does nothing.")
      .required("name", &ParameterArgs::name, "Any name.")
      .keywords("kwargs", &ParameterArgs::parameters, "The parameters.");
  module.state_alias("stateconf.context", "stateconf.set");
}

void declare_test_states(Module& module) {
  declare_pretence(module, "test.nop", &nop, "Do nothing, and succeed.");
  declare_pretence(module, "test.succeed_without_changes", &succeed_without_changes, "Succeed without changes.");
  declare_pretence(module, "test.fail_without_changes", &fail_without_changes, "Fail without changes.");
  declare_pretence(module, "test.succeed_with_changes", &succeed_with_changes, "Succeed, and pretend to change.");
  declare_pretence(module, "test.fail_with_changes", &fail_with_changes, "Fail, and pretend to change.");
  module.state("test.configurable_test_state", &configurable, "Report whatever is asked.")
      .required("name", &ConfigurableArgs::name, "Any name.")
      .optional("changes", &ConfigurableArgs::changes, "Pretend to change: True, False or Random.")
      .optional("result", &ConfigurableArgs::result, "Succeed: True, False or Random.")
      .optional("comment", &ConfigurableArgs::comment, "The comment to report.")
      .optional("warnings", &ConfigurableArgs::warnings, "Warnings to report.")
      .optional("allow_test_mode_failure", &ConfigurableArgs::allow_test_mode_failure, "Fail in a dry run too.");
  module.state("test.show_notification", &show_notification, "Put a note in the report.")
      .required("name", &NotificationArgs::name, "Any name.")
      .optional("text", &NotificationArgs::text, "The note.")
      .keywords("kwargs", &NotificationArgs::others, "Anything, for other states to `use`.");
  module.state("test.mod_watch", &mod_watch, "Report which watched states changed.")
      .required("name", &WatchArgs::name, "Any name.")
      .optional("result", &WatchArgs::result, "The result to report.")
      .optional("comment", &WatchArgs::comment, "The comment to report.")
      .optional("__reqs__", &WatchArgs::triggers, "The watched states that changed.");
  module.state("test.check_pillar", &check_pillar, "Fail unless pillar keys are present, and of the right types.")
      .required("name", &CheckPillarArgs::name, "Any name.")
      .optional("present", &CheckPillarArgs::present, "Keys of any type.")
      .optional("boolean", &CheckPillarArgs::boolean, "Keys that must be True or False.")
      .optional("integer", &CheckPillarArgs::integer, "Keys that must be whole numbers.")
      .optional("string", &CheckPillarArgs::string, "Keys that must be text.")
      .optional("listing", &CheckPillarArgs::listing, "Keys that must be lists.")
      .optional("dictionary", &CheckPillarArgs::dictionary, "Keys that must be dictionaries.")
      .optional("verbose", &CheckPillarArgs::verbose, "Also list the keys that passed.");
}

}  // namespace brine::modules
