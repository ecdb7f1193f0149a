#include <algorithm>

#include "base/text.h"
#include "function/registry.h"
#include "modules/firewall/nftables.h"
#include "modules/shared/resource.h"

namespace brine::modules {
namespace nftables {
namespace {

struct StateArgs : ChainArgs {
  std::string name;
  std::string policy;
  std::string filename;
  std::optional<std::int64_t> position;
  bool save = false;
  bool ignore_absence = false;
  Dict options;
};

using A = StateArgs;

struct Comments {
  std::string would;
  std::string did;
  std::string as_wanted;
};

/// `commands` gives what is left to do, or nothing. Salt reports each change of a firewall as `locale`.
Plan plan_commands(Context& context, const A& args, const Comments& comments, std::function<std::string()> commands) {
  return plan_with_tool(
      context, {.would = comments.would}, [&context, &args, comments, commands = std::move(commands)] {
        const std::string pending = commands();
        if (pending.empty()) return Plan::nothing(comments.as_wanted);
        return Plan::of(
            comments.would, comments.did,
            {.changes = {{"locale", args.name}}, .forecast = Dict(), .apply = [&context, &args, pending](Outcome&) {
               transact(context, pending);
               if (args.save) save_rules(args.filename);
             }});
      });
}

Plan table_present(Context& context, const A& args) {
  const Place place{args.name, "", args.family};
  const auto comment = [&](const char* text) {
    return fmt::format("nftables table {} {} in family {}", args.name, text, args.family);
  };
  return plan_commands(
      context, args, {comment("would be created"), comment("successfully created"), comment("already exists")},
      [&context, place] { return chains_of(context, place).is_none() ? "add table " + place.table_words() : ""; });
}

Plan table_absent(Context& context, const A& args) {
  const Place place{args.name, "", args.family};
  const auto comment = [&](const char* text) {
    return fmt::format("nftables table {} {} from family {}", args.name, text, args.family);
  };
  return plan_commands(
      context, args, {comment("would be deleted"), comment("successfully deleted"), comment("is already absent")},
      [&context, place] { return chains_of(context, place).is_none() ? "" : "delete table " + place.table_words(); });
}

Plan chain_present(Context& context, const A& args) {
  ChainArgs chain = args;
  chain.chain = args.name;
  return plan_commands(
      context, args,
      {fmt::format("nftables chain {} would be created in table {} for family {}", args.name, args.table, args.family),
       fmt::format("nftables {} chain in {} table create success for {}", args.name, args.table, args.family),
       fmt::format("nftables {} chain is already exist in {} table for {}", args.name, args.table, args.family)},
      [&context, &args, creation = chain_creation(chain)] {
        return chains_of(context, args)[args.name].is_none() ? creation : "";
      });
}

Plan chain_absent(Context& context, const A& args) {
  const Place place{args.table, args.name, args.family};
  return plan_commands(
      context, args,
      {fmt::format("nftables chain {} would be deleted from table {} for family {}", args.name, args.table,
                   args.family),
       fmt::format("nftables {} chain in {} table delete success for {}", args.name, args.table, args.family),
       fmt::format("nftables {} chain is already absent in {} table for {}", args.name, args.table, args.family)},
      [&context, place] {
        return chains_of(context, place)[place.chain].is_none()
                   ? ""
                   : flushing(place) + "\ndelete chain " + place.chain_words();
      });
}

template <bool at_end>
Plan add_rule(Context& context, const A& args) {
  const std::string rule = rule_text(args.options, args.family);
  const auto standing = [&](const char* text) {
    return at_end ? fmt::format("nftables rule for {} {} ({}) for {}", args.name, text, rule, args.family)
                  : fmt::format("nftables rule for {} {} for {} ({})", args.name, text, args.family, rule);
  };
  const std::string did = fmt::format("Set {}nftables rule for {} to: {} for {}", args.save ? "and Saved " : "",
                                      args.name, rule, args.family);
  return plan_commands(context, args, {standing("needs to be set"), did, standing("already set")},
                       [&context, &args, rule, addition = rule_addition(args, rule, at_end, args.position)] {
                         return handles_of(context, args, rule).empty() ? addition : "";
                       });
}

Plan remove_rule(Context& context, const A& args) {
  const std::string rule = rule_text(args.options, args.family);
  const auto standing = [&](const char* text) {
    return fmt::format("nftables rule for {} {} for {} ({})", args.name, text, args.family, rule);
  };
  const std::string did =
      args.save ? fmt::format("Deleted and Saved nftables rule for {} for {} {}", args.name, rule, args.family)
                : fmt::format("Delete nftables rule for {} {}", args.name, rule);
  return plan_commands(
      context, args, {standing("needs to be deleted"), did, standing("already absent")}, [&context, &args, rule] {
        if (!rule.empty() || !args.position) return rule_removal(args, handles_of(context, args, rule));
        const std::string handle = std::to_string(*args.position);
        return chains_of(context, args)[args.chain]["rules"][handle].is_none() ? "" : rule_removal(args, {handle});
      });
}

Plan flush(Context& context, const A& args) {
  const std::string place =
      fmt::format("nftables rules in {} table {} chain {} family", args.table, args.chain, args.family);
  return plan_commands(
      context, args, {place + " would be flushed", "Flush " + place, "There are no " + place}, [&]() -> std::string {
        const Value chains = chains_of(context, args);
        if (chains.is_none() || (!args.chain.empty() && chains[args.chain].is_none())) {
          if (args.ignore_absence) return "";
          if (chains.is_none())
            throw Unavailable("Failed to flush table {} in family {}, table does not exist.", args.table, args.family);
          throw Unavailable("Failed to flush chain {} in table {} in family {}, chain does not exist.", args.chain,
                            args.table, args.family);
        }
        const bool has_rules = std::ranges::any_of(chains.as_dict(), [&](const auto& chain) {
          return (args.chain.empty() || chain.key == Value(args.chain)) && chain.value["rules"].truthy();
        });
        return has_rules ? flushing(args) : "";
      });
}

Plan set_policy(Context& context, const A& args) {
  const std::string subject =
      fmt::format("nftables default policy for chain {} on table {} for {}", args.chain, args.table, args.family);
  return plan_commands(context, args,
                       {fmt::format("{} needs to be set to {}", subject, args.policy),
                        fmt::format("Set {}default policy for {} to {} family {}", args.save ? "and saved " : "",
                                    args.chain, args.policy, args.family),
                        fmt::format("{} already set to {}", subject, args.policy)},
                       [&] {
                         const std::string policy = policy_of(context, args);
                         if (policy.empty())
                           throw Unavailable("The table {} has no base chain {}", args.table, args.chain);
                         return policy == to_lower(args.policy) ? "" : policy_change(args, args.policy);
                       });
}

using D = Declaration<A>;

D named(D declaration, std::string_view doc = "A name for the comments.") {
  return declaration.required("name", &A::name, doc);
}
D in_table(D declaration) { return declaration.optional("table", &A::table, "The table."); }
D with_saving(D declaration) { return declaration.optional("save", &A::save, "Then save the rules in force."); }

D with_rule(D declaration) {
  return with_saving(in_table(with_family(named(declaration))).required("chain", &A::chain, "The chain."))
      .optional("position", &A::position, "The handle of a rule: the one to insert before, or to remove.")
      .keywords("kwargs", &A::options, options_doc);
}

}  // namespace
}  // namespace nftables

void declare_nftables_states(Module& module) {
  using namespace nftables;
  with_family(named(module.state("nftables.table_present", &table_present, "Have a table."), "The table."))
      .warns_of_unknown()
      .example("filter:\n  nftables.table_present");
  with_family(
      named(module.state("nftables.table_absent", &table_absent, "Remove a table and all in it."), "The table."))
      .warns_of_unknown()
      .example("filter:\n  nftables.table_absent");
  with_family(
      with_hook(in_table(named(module.state("nftables.chain_present", &chain_present, "Have a chain."), "The chain."))))
      .example("input:\n  nftables.chain_present:\n    - table_type: filter\n    - hook: input\n    - priority: 0");
  with_family(in_table(named(module.state("nftables.chain_absent", &chain_absent, "Remove a chain and its rules."),
                             "The chain.")))
      .example("web:\n  nftables.chain_absent");
  with_rule(module.state("nftables.append", &add_rule<true>, "Have a rule, added at the end."))
      .example("ssh:\n  nftables.append:\n    - chain: input\n    - proto: tcp\n    - dport: 22\n    - jump: accept");
  with_rule(module.state("nftables.insert", &add_rule<false>, "Have a rule, added at the start or before another."))
      .example("loopback:\n  nftables.insert:\n    - chain: input\n    - if: lo\n    - jump: accept");
  with_rule(module.state("nftables.delete", &remove_rule, "Remove a rule."))
      .example(
          "telnet:\n  nftables.delete:\n    - chain: input\n    - proto: tcp\n    - dport: 23\n    - jump: accept");
  in_table(
      with_family(named(module.state("nftables.flush", &flush, "Remove the rules of a chain, or of a whole table.")))
          .optional("ignore_absence", &A::ignore_absence, "Succeed when the table or the chain does not exist."))
      .optional("chain", &A::chain, "The chain.")
      .warns_of_unknown()
      .example("empty:\n  nftables.flush:\n    - chain: input");
  with_saving(
      with_family(in_table(named(module.state("nftables.set_policy", &set_policy, "Set the policy of a base chain."))))
          .required("chain", &A::chain, "The chain.")
          .required("policy", &A::policy, "accept or drop."))
      .optional("save_filename", &A::filename, "Where to save them.")
      .warns_of_unknown()
      .example("closed:\n  nftables.set_policy:\n    - chain: input\n    - policy: drop");
}

}  // namespace brine::modules
