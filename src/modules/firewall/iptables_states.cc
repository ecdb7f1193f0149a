#include <algorithm>

#include "base/data.h"
#include "base/text.h"
#include "function/registry.h"
#include "modules/firewall/iptables.h"
#include "modules/firewall/iptables_rules.h"
#include "modules/shared/plan_once.h"
#include "modules/shared/tool.h"

namespace brine::modules {
namespace iptables {
namespace {

struct StateArgs : Place {
  std::string name;
  std::string policy;
  std::optional<std::int64_t> position;
  Value save;
  List rules;
  Dict options;

  std::string file() const { return save.is_bool() ? "" : save.str(); }
};

using A = StateArgs;

enum class Action { append, insert, remove };

/// One rule of a state, and Salt's words about it.
struct Rule : StateArgs {
  Rule(StateArgs args, Action what) : StateArgs(std::move(args)), action(what), text(rule_text(options)) {
    if (chain.empty()) throw Error("Error: Chain needs to be specified");
    if (action == Action::insert && !position) throw Error("Error: Position needs to be specified or use append (-A)");
    if (text.empty() && !is_removed_by_position()) throw Error("Error: Rule needs to be specified");
    const char* letter = action == Action::append ? "A" : action == Action::insert ? "I" : "D";
    command = strip(command_text(*this, letter, position ? std::to_string(*position) : "", text));
  }

  /// A rule that is described is removed wherever it is. Salt would remove whatever has the position, on every run.
  bool is_removed_by_position() const { return action == Action::remove && position && text.empty(); }

  bool needs_change(Context& context) const {
    if (is_removed_by_position()) return *position <= std::ssize(to_list(find_chain(context, *this)["rules"]));
    return has_rule(*this, text) == (action == Action::remove);
  }

  /// `added` rules go into its chain before it does.
  Edit edit(Context& context, std::int64_t added = 0) const {
    Strings words{action == Action::append ? "-A" : action == Action::insert ? "-I" : "-D", operand(chain, "chain")};
    if (action == Action::insert || is_removed_by_position()) {
      words.push_back(std::to_string(absolute_position(context, *this, *position) + (*position < 0 ? added : 0)));
    }
    extend(words, shell_split(text));
    return {*this, words};
  }

  std::string standing(const char* when_added, const char* when_removed) const {
    if (action == Action::append)
      return fmt::format("iptables rule for {} {} ({}) for {}", name, when_added, command, family);
    return fmt::format("iptables rule for {} {} for {} ({})", name,
                       action == Action::insert ? when_added : when_removed, family, command);
  }

  std::string would() const { return standing("needs to be set", "needs to be deleted"); }
  std::string as_wanted() const { return standing("already set", "already absent"); }

  std::string did() const {
    if (action == Action::remove) return fmt::format("Delete iptables rule for {} {}", name, command);
    return fmt::format("Set iptables rule for {} to: {} for {}", name, command, family);
  }

  Action action;
  std::string text;
  std::string command;
};

/// The entries of `rules` have their own name, table and family, as in Salt.
std::vector<Rule> rules_of(Context& context, const A& args, Action action) {
  if (args.rules.empty()) return {Rule(args, action)};
  std::vector<Rule> rules;
  for (const Value& entry : args.rules) {
    Args given{.keywords = {{"name", args.name}}};
    given.keywords.update(entry.as_dict());
    const BoundArguments bound(context.registry().find_state("iptables.append")->signature, given);
    rules.emplace_back(*static_cast<const A*>(bound.get()), action);
  }
  return rules;
}

void change_rules(Context& context, const std::vector<Rule>& rules) {
  std::vector<Edit> edits;
  for (const Rule& rule : rules) {
    const auto is_beside = [&](const Edit& edit) {
      return edit.place.family == rule.family && edit.place.table == rule.table && edit.place.chain == rule.chain;
    };
    edits.push_back(rule.edit(context, rule.action == Action::insert ? std::ranges::count_if(edits, is_beside) : 0));
  }
  make_edits(context, edits);
  for (const Rule& rule : rules) {
    if (rule.is_removed_by_position()) continue;
    while (rule.action == Action::remove && rule.needs_change(context))
      make_edits(context, {rule.edit(context)});  // its copies
    if (rule.needs_change(context)) throw Error("The change did not take effect. {}", rule.would());
  }
}

/// Adds a step for each file that the rules ask for, and that does not hold the rules in force by then.
void plan_saving(Context& context, const std::vector<Rule>& rules, bool changes_rules, Plan& plan) {
  Strings planned;
  for (const Rule& rule : rules) {
    if (!rule.save.truthy() || contains(planned, rule.family + rule.file())) continue;
    planned.push_back(rule.family + rule.file());
    if (!changes_rules && is_saved(context, rule.family, rule.file())) continue;
    if (!changes_rules) plan.would += "\nThe rules would be saved";
    plan.steps.push_back(
        {.apply = [&context, rule, replaces_comment = changes_rules && rules.size() == 1](Outcome& outcome) {
          const std::string saved = fmt::format("iptables rule {} for {}\n{}\n{}", rule.name, rule.family, rule.command,
                                                save_rules(context, rule.family, rule.file()));
          outcome.comment = !replaces_comment
                                ? outcome.comment + "\nSaved " + saved
                                : (rule.action == Action::remove ? "Deleted and saved " : "Set and saved ") + saved;
        }});
  }
}

Plan plan_rules(Context& context, const std::vector<Rule>& rules, bool is_list) {
  std::vector<Rule> pending;
  Strings would;
  Strings did;
  List names;
  for (const Rule& rule : rules) {
    const bool is_repeated = std::ranges::count(pending, rule.command, &Rule::command) > 0;
    const bool changes = !is_repeated && rule.needs_change(context);
    would.push_back(changes ? rule.would() : rule.as_wanted());
    did.push_back(changes ? rule.did() : rule.as_wanted());
    if (!changes) continue;
    pending.push_back(rule);
    names.emplace_back(rule.name);
  }
  Plan plan{join(would, "\n"), join(did, "\n")};
  if (!pending.empty()) {
    plan.steps.push_back(
        {.changes = {{"locale", is_list ? Value(names) : names[0]}},
         .forecast = Dict(),
         .apply = [&context, pending](Outcome& outcome) {
           try {
             change_rules(context, pending);
           } catch (const Error& error) {
             const Rule& first = pending.front();
             outcome.fail(pending.size() > 1
                              ? "Failed to change the iptables rules, so they are as they were.\n" + error.message()
                              : fmt::format("Failed to {} iptables rule for {}.\nAttempted rule was {} for {}\n{}",
                                            first.action == Action::remove ? "delete" : "set", first.name,
                                            first.command, first.family, error.message()));
           }
         }});
  }
  plan_saving(context, rules, !pending.empty(), plan);
  return plan;
}

template <Action action>
Plan rules_state(Context& context, const A& args) {
  std::vector<Rule> rules = rules_of(context, args, action);
  for (Rule& rule : rules) {
    if (!rule.save.truthy()) rule.save = args.save;
  }
  return plan_once(context, {.would = rules.front().would()},
                   [&context, &args, rules] { return plan_rules(context, rules, !args.rules.empty()); });
}

/// Salt reports each change of a firewall as `locale`, and none in a dry run.
Plan plan_change(Context& context, const A& args, std::string would, std::string did, std::string as_wanted,
                 std::function<bool()> is_needed, const std::vector<Edit>& edits) {
  return plan_with_tool(context, {.would = would}, [=, &context, &args] {
    if (!is_needed()) return Plan::nothing(as_wanted);
    return Plan::of(
        would, did,
        {.changes = {{"locale", args.name}}, .forecast = Dict(), .apply = [&context, &args, edits](Outcome&) {
           make_edits(context, edits);
           if (args.save.truthy()) save_rules(context, args.family, args.file());
         }});
  });
}

Plan chain_present(Context& context, const A& args) {
  const Place place{args.table, operand(args.name, "chain"), args.family};
  return plan_change(
      context, args,
      fmt::format("iptables {} chain in {} table needs to be set for {}", args.name, args.table, args.family),
      fmt::format("iptables {} chain in {} table create success for {}", args.name, args.table, args.family),
      fmt::format("iptables {} chain is already exist in {} table for {}", args.name, args.table, args.family),
      [&context, place] { return find_chain(context, place).is_none(); }, {{place, {"-N", args.name}}});
}

/// A chain that another one jumps to cannot be removed, and then keeps its rules.
Plan chain_absent(Context& context, const A& args) {
  const Place place{args.table, operand(args.name, "chain"), args.family};
  return plan_change(
      context, args,
      fmt::format("iptables {} chain in {} table needs to be removed {}", args.name, args.table, args.family),
      fmt::format("iptables {} chain in {} table delete success for {}", args.name, args.table, args.family),
      fmt::format("iptables {} chain is already absent in {} table for {}", args.name, args.table, args.family),
      [&context, place] { return !find_chain(context, place).is_none(); },
      {{place, {"-F", args.name}}, {place, {"-X", args.name}}});
}

Plan set_policy(Context& context, const A& args) {
  const std::string subject =
      fmt::format("iptables default policy for chain {} on table {} for {}", args.chain, args.table, args.family);
  return plan_change(context, args, fmt::format("{} needs to be set to {}", subject, args.policy),
                     fmt::format("Set {}default policy for {} to {} family {}", args.save.truthy() ? "and saved " : "",
                                 args.chain, args.policy, args.family),
                     fmt::format("{} already set to {}", subject, args.policy),
                     [&] { return find_chain(context, args)["policy"] != Value(args.policy); },
                     {{args, {"-P", operand(args.chain, "chain"), operand(args.policy, "policy")}}});
}

Plan flush(Context& context, const A& args) {
  const auto has_rules = [&] {
    const Value chains = context.call("iptables.get_rules", {{args.family}})[args.table];
    return chains.is_dict() && std::ranges::any_of(chains.as_dict(), [&](const auto& chain) {
             return (args.chain.empty() || chain.key == Value(args.chain)) && chain.value["rules"].truthy();
           });
  };
  const std::string place =
      fmt::format("iptables rules in {} table {} chain {} family", args.table, args.chain, args.family);
  return plan_change(context, args, place + " needs to be flushed", "Flush " + place, "There are no " + place,
                     has_rules,
                     {{args, args.chain.empty() ? Strings{"-F"} : Strings{"-F", operand(args.chain, "chain")}}});
}

using D = Declaration<A>;

D named(D declaration, std::string_view doc = "A name for the comments.") {
  return with_family(with_table(declaration.required("name", &A::name, doc)));
}
D with_saving(D declaration) {
  return declaration.optional("save", &A::save, "Then save the rules in force: True, or a file.");
}

D with_rule(D declaration) {
  return with_saving(named(declaration).optional("chain", &A::chain, "The chain."))
      .optional("position", &A::position, "The number of the rule, from 1; below 0, it counts from the end.")
      .optional("rules", &A::rules, "Several rules, each a dict of these arguments. All are changed, or none.")
      .keywords("kwargs", &A::options, options_doc);
}

}  // namespace
}  // namespace iptables

void declare_iptables_states(Module& module) {
  using namespace iptables;
  with_rule(module.state("iptables.append", &rules_state<Action::append>, "Have a rule, added at the end."))
      .example(
          "ssh:\n  iptables.append:\n    - chain: INPUT\n    - protocol: tcp\n    - dport: 22\n    - jump: ACCEPT\n    "
          "- save: True");
  with_rule(module.state("iptables.insert", &rules_state<Action::insert>, "Have a rule, added at a position."))
      .example(
          "loopback:\n  iptables.insert:\n    - position: 1\n    - chain: INPUT\n    - if: lo\n    - jump: ACCEPT");
  with_rule(module.state("iptables.delete", &rules_state<Action::remove>, "Remove a rule."))
      .example(
          "telnet:\n  iptables.delete:\n    - chain: INPUT\n    - protocol: tcp\n    - dport: 23\n    - jump: ACCEPT");
  named(module.state("iptables.chain_present", &chain_present, "Have a chain."), "The chain.")
      .example("WEB:\n  iptables.chain_present");
  named(module.state("iptables.chain_absent", &chain_absent, "Remove a chain and its rules."), "The chain.")
      .example("WEB:\n  iptables.chain_absent");
  with_saving(named(module.state("iptables.set_policy", &set_policy, "Set the policy of a chain."))
                  .required("chain", &A::chain, "The chain.")
                  .required("policy", &A::policy, "ACCEPT or DROP."))
      .warns_of_unknown()
      .example("closed:\n  iptables.set_policy:\n    - chain: INPUT\n    - policy: DROP");
  with_saving(named(module.state("iptables.flush", &flush, "Remove the rules of a chain, or of a whole table."))
                  .optional("chain", &A::chain, "The chain."))
      .warns_of_unknown()
      .example("empty:\n  iptables.flush:\n    - chain: WEB");
}

}  // namespace brine::modules
