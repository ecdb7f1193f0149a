#include "modules/firewall/iptables.h"

#include <algorithm>

#include "base/data.h"
#include "base/log.h"
#include "base/regex.h"
#include "base/text.h"
#include "function/registry.h"
#include "modules/firewall/iptables_rules.h"
#include "modules/shared/resource.h"
#include "modules/shared/text_file.h"
#include "modules/shared/tool.h"
#include "modules/undo/hooks.h"
#include "os/files.h"
#include "os/path.h"

namespace brine::modules {
namespace iptables {
namespace {

constexpr int no_such_rule = 1;
constexpr int bad_arguments = 2;

std::string name_for(const std::string& family) {
  if (family != "ipv4" && family != "ipv6") throw Error("The family is ipv4 or ipv6, not '{}'", family);
  return family == "ipv6" ? "ip6tables" : "iptables";
}

os::Command program(const std::string& family, const std::string& suffix, const Strings& words) {
  os::Command command = tool({require_program(name_for(family) + suffix, "iptables")});
  extend(command.argv, words);
  return command;
}

os::Command on_table(const Place& place, const Strings& words) {
  os::Command command = program(place.family, "", {"--wait", "-t", operand(place.table, "table")});
  extend(command.argv, words);
  return command;
}

/// By family.
struct Listings {
  Dict texts;
  Dict parsed;
};

std::string current_text(Context& context, const std::string& family) {
  Dict& texts = remembered<Listings>(context).texts;
  if (!texts.contains(family)) texts.set(family, ask_output(program(family, "-save", {})));
  return texts.get(family).as_string();
}

Value current_rules(Context& context, const std::string& family) {
  Dict& parsed = remembered<Listings>(context).parsed;
  if (!parsed.contains(family)) parsed.set(family, parse_saved(current_text(context, family)));
  return parsed.get(family);
}

std::string file_for(Context& context, const std::string& family, const std::string& chosen) {
  if (!chosen.empty()) return chosen;
  const Value& system = context.grains()["os_family"];
  if (system == Value("Debian")) return family == "ipv6" ? "/etc/iptables/rules.v6" : "/etc/iptables/rules.v4";
  if (system == Value("RedHat")) return "/etc/sysconfig/" + name_for(family);
  if (system == Value("Arch") || system == Value("Void")) return "/etc/iptables/" + name_for(family) + ".rules";
  if (system == Value("Gentoo")) return "/var/lib/" + name_for(family) + "/rules-save";
  if (system == Value("Alpine")) return family == "ipv6" ? "/etc/iptables/rules6-save" : "/etc/iptables/rules-save";
  if (system == Value("Suse")) return "/etc/sysconfig/scripts/SuSEfirewall2-custom";
  throw Error("Saving iptables to file is not supported on {}: name the file", context.grains()["os"]);
}

std::string text_to_save(Context& context, const std::string& family) {
  Strings lines = split_lines(current_text(context, family), true);
  for (const std::string& filter : to_strings(context.call("config.option", {{"iptables.save_filters", List()}}))) {
    std::erase_if(lines,
                  [pattern = Regex(filter)](const std::string& line) { return pattern.search(line).has_value(); });
  }
  return join(lines, "");
}

void restore(Context& context, const Place& place, const char* option, std::string text) {
  os::Command command = program(place.family, "-restore", {"--wait", option});
  command.input = std::move(text);
  undo::changing(context, undo::iptables_tables, place.family, [&] { make_change(context, command); });
}

struct FunctionArgs : Place {
  std::string rule;
  std::string action;
  std::string policy;
  std::string filename;
  std::optional<std::int64_t> position;
  bool full = false;
  Dict options;
};

using A = FunctionArgs;

const std::string& chain_of(const A& args) {
  if (args.chain.empty()) throw Error("Error: Chain needs to be specified");
  return operand(args.chain, "chain");
}

Strings with_rule(Strings words, const A& args) {
  if (args.rule.empty()) throw Error("Error: Rule needs to be specified");
  extend(words, shell_split(args.rule));
  return words;
}

/// As in Salt, empty when all went well, and else what iptables said.
std::string complaint_about(Context& context, const Place& place, const Strings& words) {
  os::CommandResult result;
  undo::changing(context, undo::iptables_tables, place.family,
                 [&] { result = attempt_change(context, on_table(place, words)); });
  if (result.status == 0) return "";
  report_failure(context);
  return complaint_of(result);
}

Value true_or_complaint(const std::string& complaint) { return complaint.empty() ? Value(true) : Value(complaint); }

Value version(Context&, const A& args) {
  return split_words(ask_output(program(args.family, "", {"--version"}))).at(1);
}

Value build_rule(Context&, const A& args) {
  const std::string rule = rule_text(args.options);
  if (!args.full) return rule;
  if (args.action.empty()) throw Error("Error: Command needs to be specified");
  chain_of(args);
  return command_text(args, args.action, args.position ? std::to_string(*args.position) : "", rule);
}

Value get_rules(Context& context, const A& args) { return current_rules(context, args.family); }
Value get_saved_rules(Context& context, const A& args) {
  return parse_saved(os::read_file(file_for(context, args.family, args.filename)));
}
Value get_policy(Context& context, const A& args) {
  return get_rules(context, args)[args.table][chain_of(args)]["policy"];
}
Value get_saved_policy(Context& context, const A& args) {
  return get_saved_rules(context, args)[args.table][chain_of(args)]["policy"];
}
Value save(Context& context, const A& args) { return save_rules(context, args.family, args.filename); }
Value check_chain(Context& context, const A& args) { return !get_policy(context, args).is_none(); }

Value check(Context&, const A& args) {
  with_rule({chain_of(args)}, args);
  return has_rule(args, args.rule);
}

Value set_policy(Context& context, const A& args) {
  return complaint_about(context, args, {"-P", chain_of(args), operand(args.policy, "policy")});
}
Value new_chain(Context& context, const A& args) {
  return true_or_complaint(complaint_about(context, args, {"-N", chain_of(args)}));
}
Value delete_chain(Context& context, const A& args) {
  return true_or_complaint(complaint_about(context, args, {"-X", chain_of(args)}));
}
Value flush(Context& context, const A& args) {
  return complaint_about(context, args, args.chain.empty() ? Strings{"-F"} : Strings{"-F", chain_of(args)});
}

Value append(Context& context, const A& args) {
  if (check(context, args).truthy()) return false;
  const std::string complaint = complaint_about(context, args, with_rule({"-A", chain_of(args)}, args));
  if (!complaint.empty()) log::error("{}", complaint);
  return complaint.empty();
}

Value insert(Context& context, const A& args) {
  if (!args.position) throw Error("Error: Position needs to be specified or use append (-A)");
  if (check(context, args).truthy()) return false;
  return complaint_about(
      context, args,
      with_rule({"-I", chain_of(args), std::to_string(absolute_position(context, args, *args.position))}, args));
}

Value remove(Context& context, const A& args) {
  if (args.position && !args.rule.empty()) throw Error("Error: Only specify a position or a rule, not both");
  return complaint_about(context, args,
                         args.position ? Strings{"-D", chain_of(args), std::to_string(*args.position)}
                                       : with_rule({"-D", chain_of(args)}, args));
}

using D = Declaration<A>;

D in_chain(D declaration) { return with_table(declaration).optional("chain", &A::chain, "The chain."); }
D with_position(D declaration) {
  return declaration.optional("position", &A::position, "The number of the rule, from 1.");
}
D with_file(D declaration) {
  return with_family(declaration.optional("conf_file", &A::filename, "The file. Default: the system's own."));
}
D of_rule(D declaration) {
  return with_family(declaration.optional("rule", &A::rule, "The rule, as iptables takes it."));
}

}  // namespace

std::string program_for(const std::string& family) { return os::which(name_for(family)).value_or(name_for(family)); }

std::string command_text(const Place& place, const std::string& action, const std::string& position,
                         const std::string& rule) {
  return fmt::format("{} --wait -t {} {}{} {} {} {}", program_for(place.family), place.table,
                     action.size() == 1 ? "-" : "--", action, place.chain, position, rule);
}

Value find_chain(Context& context, const Place& place) {
  if (Value chain = current_rules(context, place.family)[place.table][place.chain]; !chain.is_none()) return chain;
  // Until a table is first used, iptables-save leaves it out unless it is asked by name.
  if (!current_rules(context, place.family)[place.table].is_none()) return {};
  return Value(parse_saved(
      ask_output(program(place.family, "-save", {"-t", operand(place.table, "table")}))))[place.table][place.chain];
}

bool has_rule(const Place& place, const std::string& rule) {
  Strings words{"-C", operand(place.chain, "chain")};
  extend(words, shell_split(rule));
  const os::CommandResult result = os::run(on_table(place, words));
  // An earlier state may yet make the chain or the set that the rule names.
  static const Regex lacks_something("does not exist|doesn't exist|Couldn't load target|No chain/target");
  if (result.status == no_such_rule || (result.status == bad_arguments && lacks_something.search(result.err)))
    return false;
  if (result.status != 0) throw Error("{}", split_lines(complaint_of(result)).front());
  return true;
}

std::int64_t absolute_position(Context& context, const Place& place, std::int64_t position) {
  if (position == 0) throw Error("Positions start at 1");
  if (position > 0) return position;
  return std::max<std::int64_t>(1, std::ssize(to_list(find_chain(context, place)["rules"])) + position + 1);
}

void make_edits(Context& context, const std::vector<Edit>& edits) {
  if (edits.size() == 1) {
    const Edit& edit = edits.front();
    undo::changing(context, undo::iptables_tables, edit.place.family,
                   [&] { make_change(context, on_table(edit.place, edit.words)); });
    return;
  }
  // iptables-restore changes one table of one family in one step.
  struct Batch {
    Place place;
    std::string lines{};
    std::string before{};
  };
  std::vector<Batch> batches;
  for (const auto& [place, words] : edits) {
    auto batch = std::ranges::find_if(batches, [&wanted = place](const Batch& each) {
      return each.place.table == wanted.table && each.place.family == wanted.family;
    });
    if (batch == batches.end()) batch = batches.insert(batch, {place});
    batch->lines += restore_line(words);
  }
  for (auto batch = batches.begin(); batch != batches.end(); ++batch) {
    try {
      const std::string& table = operand(batch->place.table, "table");
      if (batch + 1 != batches.end())
        batch->before = ask_output(program(batch->place.family, "-save", {"-c", "-t", table}));
      restore(context, batch->place, "--noflush", fmt::format("*{}\n{}COMMIT\n", table, batch->lines));
    } catch (const Error&) {
      for (auto done = batches.begin(); done != batch; ++done) {
        restore(context, done->place, "--counters",
                lasting_lines(done->before).empty() ? fmt::format("*{}\nCOMMIT\n", done->place.table) : done->before);
      }
      throw;
    }
  }
}

bool is_saved(Context& context, const std::string& family, const std::string& filename) {
  const auto saved = os::read_file_if_exists(file_for(context, family, filename));
  return saved && lasting_lines(*saved) == lasting_lines(text_to_save(context, family));
}

std::string save_rules(Context& context, const std::string& family, const std::string& filename) {
  const std::string path = file_for(context, family, filename);
  const std::string text = text_to_save(context, family);
  os::make_directories(os::dir_name(path));
  rewrite_file(path, text);
  return fmt::format("Wrote 1 lines to \"{}\"", path);  // as Salt counts
}

}  // namespace iptables

void declare_iptables_functions(Module& module) {
  using namespace iptables;
  with_family(module.function("iptables.version", &version, "Return the version of iptables."));
  with_family(with_position(in_chain(module.function("iptables.build_rule", &build_rule, "Return the text of a rule."))
                                .optional("command", &A::action, "Such as A or I, for `full`."))
                  .optional("full", &A::full, "Return a whole command."))
      .keywords("kwargs", &A::options, options_doc)
      .example("salt '*' iptables.build_rule protocol=tcp dport=22 jump=ACCEPT");
  with_family(module.function("iptables.get_rules", &get_rules, "Return the rules in force, by table and chain."));
  with_file(module.function("iptables.get_saved_rules", &get_saved_rules, "Return the rules that are saved."));
  with_family(in_chain(module.function("iptables.get_policy", &get_policy, "Return the policy of a chain.")));
  with_file(
      in_chain(module.function("iptables.get_saved_policy", &get_saved_policy, "Return the saved policy of a chain.")));
  with_family(in_chain(module.function("iptables.set_policy", &set_policy, "Set the policy of a chain."))
                  .optional("policy", &A::policy, "ACCEPT or DROP."));
  with_family(module.function("iptables.save", &save, "Save the rules in force.")
                  .optional("filename", &A::filename, "The file. Default: the system's own."));
  of_rule(in_chain(module.function("iptables.check", &check, "Return whether a rule is in force.")));
  with_family(in_chain(module.function("iptables.check_chain", &check_chain, "Return whether a chain exists.")));
  with_family(in_chain(module.function("iptables.new_chain", &new_chain, "Create a chain.")));
  with_family(in_chain(module.function("iptables.delete_chain", &delete_chain, "Remove a chain that is empty.")));
  of_rule(in_chain(module.function("iptables.append", &append, "Add a rule at the end, unless it is there.")))
      .example("salt '*' iptables.append filter INPUT rule='-p tcp --dport 22 -j ACCEPT'");
  of_rule(with_position(
      in_chain(module.function("iptables.insert", &insert, "Add a rule at a position, unless it is there."))));
  of_rule(with_position(
      in_chain(module.function("iptables.delete", &iptables::remove, "Remove a rule, by its position or its text."))));
  with_family(in_chain(module.function("iptables.flush", &flush, "Remove the rules of a chain, or of a whole table.")));
}

}  // namespace brine::modules
