#include "base/log.h"
#include "function/registry.h"
#include "match/target.h"
#include "modules/grains/filter_by.h"

namespace brine::modules {
namespace {

struct MatchArgs {
  Value target;
  std::string type = "compound";
  std::string minion_id;
  std::string delimiter = ":";
};

bool matches(Context& context, const MatchArgs& args) {
  std::optional<match::Target> target;
  try {
    target = match::Target::parse(args.target, args.type, {args.delimiter, context.config().get("nodegroups")});
  } catch (const Error& error) {
    log::error("{}", error.report());
    return false;
  }
  const Value unread;
  return target->matches({args.minion_id.empty() ? context.minion_id() : args.minion_id,
                          target->reads_grains() ? context.grains() : unread,
                          target->reads_pillar() ? context.pillar() : unread});
}

constexpr std::string_view types[] = {"glob",       "pcre",   "list",        "compound", "grain",
                                      "grain_pcre", "pillar", "pillar_pcre", "ipcidr"};

template <std::size_t Type>
Value matches_as(Context& context, const MatchArgs& args) {
  return matches(context, {args.target, std::string(types[Type]), args.minion_id, args.delimiter});
}

struct LookupArgs : MatchArgs {
  Dict choices;
  Value merge;
  bool merge_lists = false;
  Value fallback = "default";
};

Value filter_by_target(Context& context, const LookupArgs& args) {
  for (const auto& [target, choice] : args.choices) {
    if (matches(context, {target, args.type, args.minion_id})) return with_merged(choice, args.merge, args.merge_lists);
  }
  const Dict::Entry* fallback = args.choices.find_entry(args.fallback);
  return fallback ? fallback->value : Value();
}

Value search_by_target(Context& context, const LookupArgs& args) {
  List found;
  for (const auto& [name, targets] : args.choices) {
    for (const Value& target : targets.as_list()) {
      if (!matches(context, {target, args.type, args.minion_id})) continue;
      found.push_back(name);
      break;
    }
  }
  return found.empty() ? Value() : Value(found);
}

struct IfElseArgs : MatchArgs {
  List arguments;
};

Value if_else(Context& context, const IfElseArgs& args) {
  if (args.arguments.size() % 2 == 0) throw Error("match.ifelse takes pairs of a target and a value, then a default");
  for (std::size_t pair = 0; pair + 1 < args.arguments.size(); pair += 2) {
    if (matches(context, {args.arguments[pair], args.type, args.minion_id})) return args.arguments[pair + 1];
  }
  return args.arguments.back();
}

constexpr std::string_view id_doc = "Try this id instead of the minion's own.";
constexpr std::string_view type_doc = "The type of the targets.";

template <std::size_t Type>
Declaration<MatchArgs> declare(Module& module, std::string_view name, std::string_view doc) {
  return module.function(name, &matches_as<Type>, doc)
      .required("tgt", &MatchArgs::target, "The target.")
      .self_contained();
}

}  // namespace

void declare_match(Module& module) {
  for (auto declaration : {declare<0>(module, "match.glob", "Say whether the id matches a glob."),
                           declare<1>(module, "match.pcre", "Say whether the id matches a regular expression."),
                           declare<2>(module, "match.list", "Say whether the id is in a list."),
                           declare<3>(module, "match.compound", "Say whether the minion matches a compound target.")}) {
    declaration.optional("minion_id", &MatchArgs::minion_id, id_doc);
  }
  for (auto declaration : {declare<4>(module, "match.grain", "Say whether a grain matches `key:glob`."),
                           declare<5>(module, "match.grain_pcre", "Say whether a grain matches `key:regex`."),
                           declare<6>(module, "match.pillar", "Say whether the pillar matches `key:glob`."),
                           declare<7>(module, "match.pillar_pcre", "Say whether the pillar matches `key:regex`.")}) {
    declaration.optional("delimiter", &MatchArgs::delimiter, "Separates the steps of the key, and the value.");
  }
  declare<8>(module, "match.ipcidr", "Say whether the minion has an address, or one in a subnet.");
  module
      .function("match.filter_by", &filter_by_target, "Pick the entry of a dictionary whose key is a matching target.")
      .required("lookup", &LookupArgs::choices, "Targets and their values.")
      .optional("tgt_type", &LookupArgs::type, type_doc)
      .optional("minion_id", &LookupArgs::minion_id, id_doc)
      .optional("merge", &LookupArgs::merge, "A dictionary to lay over the choice.")
      .optional("merge_lists", &LookupArgs::merge_lists, "Join lists when merging.")
      .optional("default", &LookupArgs::fallback, "The key to take when none matches.")
      .self_contained();
  module.function("match.search_by", &search_by_target, "List the keys that have a matching target.")
      .required("lookup", &LookupArgs::choices, "Keys, each with a list of targets.")
      .optional("tgt_type", &LookupArgs::type, type_doc)
      .optional("minion_id", &LookupArgs::minion_id, id_doc)
      .self_contained();
  module.function("match.ifelse", &if_else, "Return the value after the first matching target, else the last argument.")
      .rest("args", &IfElseArgs::arguments, "Pairs of a target and a value, then the default.")
      .optional("tgt_type", &IfElseArgs::type, type_doc)
      .optional("minion_id", &IfElseArgs::minion_id, id_doc)
      .self_contained();
}

}  // namespace brine::modules
