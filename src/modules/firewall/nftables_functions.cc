#include "base/data.h"
#include "base/text.h"
#include "formats/json.h"
#include "function/registry.h"
#include "modules/firewall/nftables.h"
#include "modules/shared/tool.h"
#include "os/files.h"

namespace brine::modules {
namespace nftables {
namespace {

struct FunctionArgs : ChainArgs {
  std::string rule;
  std::string action;
  std::string policy;
  std::string filename;
  std::optional<std::int64_t> position;
  bool full = false;
  Dict options;
};

using A = FunctionArgs;

Value verdict(bool result, std::string comment) { return Dict{{"comment", std::move(comment)}, {"result", result}}; }
Value existence(bool exists, const std::string& subject) {
  return verdict(exists, subject + (exists ? " exists" : " does not exist"));
}
std::string table_text(const A& args) { return fmt::format("Table {} in family {}", args.table, args.family); }
std::string place_text(const A& args) {
  return fmt::format("{} in table {} in family {}", args.chain, args.table, args.family);
}

Value attempt(Context& context, const std::string& commands, std::string comment) {
  try {
    transact(context, commands);
    return verdict(true, std::move(comment));
  } catch (const Error& error) {
    return verdict(false, error.message());
  }
}

Value version(Context&, const NoArgs&) { return split_words(ask_output(nft({"--version"}))).at(1); }

Value build_rule(Context&, const A& args) {
  std::string rule = rule_text(args.options, args.family);
  if (args.full) {
    const std::string position =
        args.position && to_lower(args.action) == "insert" ? fmt::format("position {} ", *args.position) : "";
    rule =
        fmt::format("nft {} rule {} {}{}", to_lower(word(args.action, "Command")), args.chain_words(), position, rule);
  }
  return Dict{{"comment", "Successfully built rule"}, {"rule", rule}, {"result", true}};
}

Value rules_as_json(Context&, const A& args) {
  return formats::parse_json(
      ask_output(nft({"--numeric", "--json", "list", "ruleset", nft_family(args.family)})))["nftables"];
}

Value list_tables(Context& context, const A& args) {
  List tables;
  for (const Value& item : to_list(rules_as_json(context, args))) {
    if (item["table"].is_dict()) tables.push_back(item["table"]);
  }
  return tables;
}

Value get_rules(Context& context, const A& args) {
  List texts;
  for (const Value& table : to_list(list_tables(context, args))) {
    texts.emplace_back(
        rstrip(ask_output(nft({"--numeric", "list", "table", nft_family(args.family), table["name"].str()}))));
  }
  return texts;
}

Value get_saved_rules(Context&, const A& args) {
  Strings lines = split_lines(os::read_file(file_for(args.filename)), true);
  std::erase_if(lines, [](const std::string& line) { return strip(line).empty() || strip(line).starts_with('#'); });
  return lines;
}

Value save(Context&, const A& args) { return save_rules(args.filename); }
Value check_table(Context& context, const A& args) {
  return existence(!chains_of(context, args).is_none(), table_text(args));
}
Value check_chain(Context& context, const A& args) {
  return existence(!chains_of(context, args)[word(args.chain, "Chain")].is_none(), "Chain " + place_text(args));
}

Value check(Context& context, const A& args) {
  return existence(!handles_of(context, args, args.rule).empty(),
                   fmt::format("Rule {} in chain {}", args.rule, place_text(args)));
}

Value get_rule_handle(Context& context, const A& args) {
  const Strings handles = handles_of(context, args, args.rule);
  return handles.empty() ? check(context, args) : Dict{{"result", true}, {"handle", handles[0]}};
}

Value new_table(Context& context, const A& args) {
  const Value found = check_table(context, args);
  return found["result"].truthy() ? found
                                  : attempt(context, "add table " + args.table_words(), table_text(args) + " created");
}

Value delete_table(Context& context, const A& args) {
  return attempt(context, "delete table " + args.table_words(), table_text(args) + " deleted");
}

Value new_chain(Context& context, const A& args) {
  if (check_chain(context, args)["result"].truthy())
    return verdict(false, fmt::format("Chain {} already exists", place_text(args)));
  return attempt(context, chain_creation(args), fmt::format("Chain {} created", place_text(args)));
}

Value delete_chain(Context& context, const A& args) {
  return attempt(context, "delete chain " + args.chain_words(), fmt::format("Chain {} deleted", place_text(args)));
}

template <bool at_end>
Value add_rule(Context& context, const A& args) {
  if (check(context, args)["result"].truthy())
    return verdict(false, fmt::format("Rule {} chain {} already exists", args.rule, place_text(args)));
  return attempt(context, rule_addition(args, args.rule, at_end, args.position),
                 fmt::format("Added rule \"{}\" chain {}.", args.rule, place_text(args)));
}

Value remove(Context& context, const A& args) {
  if (args.position && !args.rule.empty()) return verdict(false, "Only specify a position or a rule, not both");
  const Strings handles =
      args.position ? Strings{std::to_string(*args.position)} : handles_of(context, args, args.rule);
  if (handles.empty()) return check(context, args);
  return attempt(context, rule_removal(args, handles),
                 fmt::format("Deleted rule \"{}\" in chain {}.", args.rule, place_text(args)));
}

Value flush(Context& context, const A& args) {
  return attempt(context, flushing(args),
                 args.chain.empty() ? fmt::format("Flushed rules from table {} in family {}.", args.table, args.family)
                                    : fmt::format("Flushed rules from chain {}.", place_text(args)));
}

Value get_policy(Context& context, const A& args) {
  const std::string policy = policy_of(context, args);
  return policy.empty() ? Value() : Value(policy);
}

Value set_policy(Context& context, const A& args) {
  return !policy_of(context, args).empty() && attempt(context, policy_change(args, args.policy), "")["result"].truthy();
}

using D = Declaration<A>;

D in_table(D declaration) { return declaration.optional("table", &A::table, "The table."); }
D in_chain(D declaration) { return in_table(declaration).optional("chain", &A::chain, "The chain."); }
D with_position(D declaration) { return declaration.optional("position", &A::position, "The handle of a rule."); }
D of_rule(D declaration) { return with_family(declaration.optional("rule", &A::rule, "The rule, as nft takes it.")); }

}  // namespace
}  // namespace nftables

void declare_nftables_functions(Module& module) {
  using namespace nftables;
  constexpr std::string_view file_doc = "The file. Default: /etc/nftables, or salt-all-in-one.nft in that folder.";
  module.function("nftables.version", &version, "Return the version of nft.");
  with_family(with_position(in_chain(module.function("nftables.build_rule", &build_rule, "Return the text of a rule."))
                                .optional("command", &A::action, "add or insert, for `full`."))
                  .optional("full", &A::full, "Return a whole command."))
      .keywords("kwargs", &A::options, options_doc);
  with_family(module.function("nftables.list_tables", &list_tables, "Return the tables."));
  with_family(module.function("nftables.get_rules", &get_rules, "Return the text of each table."));
  with_family(module.function("nftables.get_rules_json", &rules_as_json, "Return the rules in force, as data."));
  module.function("nftables.get_saved_rules", &get_saved_rules, "Return the lines that are saved.")
      .optional("conf_file", &A::filename, file_doc);
  module.function("nftables.save", &save, "Save the rules in force.")
      .optional("filename", &A::filename, file_doc)
      .inert({"family"}, "All families are saved.");
  with_family(in_table(module.function("nftables.check_table", &check_table, "Say whether a table exists.")));
  with_family(in_chain(module.function("nftables.check_chain", &check_chain, "Say whether a chain exists.")));
  of_rule(in_chain(module.function("nftables.check", &check, "Say whether a rule is in force.")));
  of_rule(in_chain(module.function("nftables.get_rule_handle", &get_rule_handle, "Return the handle of a rule.")));
  with_family(
      module.function("nftables.new_table", &new_table, "Create a table.").required("table", &A::table, "The table."));
  with_family(module.function("nftables.delete_table", &delete_table, "Remove a table.")
                  .required("table", &A::table, "The table."));
  with_family(with_hook(in_chain(module.function("nftables.new_chain", &new_chain, "Create a chain."))));
  with_family(in_chain(module.function("nftables.delete_chain", &delete_chain, "Remove a chain.")));
  of_rule(in_chain(module.function("nftables.append", &add_rule<true>, "Add a rule at the end, unless it is there.")))
      .example("salt '*' nftables.append filter input rule='tcp dport 22 accept'");
  of_rule(with_position(in_chain(module.function("nftables.insert", &add_rule<false>,
                                                 "Add a rule at the start or before another, unless it is there."))));
  of_rule(with_position(
      in_chain(module.function("nftables.delete", &nftables::remove, "Remove a rule, by its handle or its text."))));
  with_family(in_chain(module.function("nftables.flush", &flush, "Remove the rules of a chain, or of a whole table.")));
  with_family(in_chain(module.function("nftables.get_policy", &get_policy, "Return the policy of a chain.")));
  with_family(in_chain(module.function("nftables.set_policy", &set_policy, "Set the policy of a chain."))
                  .optional("policy", &A::policy, "accept or drop."));
}

}  // namespace brine::modules
