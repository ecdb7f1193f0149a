#include "base/data.h"
#include "base/log.h"
#include "base/text.h"
#include "function/registry.h"
#include "function/sources.h"
#include "match/target.h"
#include "modules/mine/local.h"
#include "modules/mine/source.h"

namespace brine::modules {
namespace {

Dict configured_functions(Context& context) {
  Dict functions;
  for (const Value& source : {context.pillar()["mine_functions"], context.config().get("mine_functions")}) {
    if (source.is_dict()) functions.update(source.as_dict());
  }
  return functions;
}

Dict gather(Context& context, const Dict& functions) {
  Dict entries;
  for (const auto& [name, written] : functions) {
    try {
      entries.set(name, MineSource::configured(name, written).entry(context));
    } catch (const Error& error) {
      log::error("The mine function '{}' failed: {}", name, error.message());
    }
  }
  return entries;
}

Value tell_master(Context& context, std::string_view command, Dict fields) {
  const Value answer = context.services().master->request(command, std::move(fields));
  if (answer == "") throw Error("The master refused {}; see its log", command);
  return answer;
}

Value store(Context& context, Dict entries, bool clear) {
  if (context.services().master == nullptr) {
    edit_local_mine(context.config(), [&](Dict& kept) {
      if (clear) kept.clear();
      kept.update(entries);
    });
    return true;
  }
  // Salt's masters fail on `clear`.
  if (clear) tell_master(context, "_mine_flush", {});
  return tell_master(context, "_mine", {{"data", std::move(entries)}, {"clear", false}});
}

struct UpdateArgs {
  bool clear = false;
  Value mine_functions;
};

Value update(Context& context, const UpdateArgs& a) {
  Dict functions = a.mine_functions.is_dict() ? a.mine_functions.as_dict() : Dict();
  if (a.mine_functions.is_none()) functions = configured_functions(context);
  for (const Value& name : a.mine_functions.is_sequence() ? a.mine_functions.as_list() : List())
    functions.set(name, List());
  if (functions.empty() && !a.clear) return {};
  return store(context, gather(context, functions), a.clear);
}

struct SendArgs {
  std::string name;
  List arguments;
  Dict keywords;
};

Value send(Context& context, const SendArgs& a) {
  return store(context, {{a.name, MineSource(a.name, {a.arguments, a.keywords}).entry(context)}}, false);
}

struct GetArgs {
  Value target;
  Value function;
  std::string target_type = "glob";
  bool exclude_minion = false;
};

Dict read_locally(Context& context, const GetArgs& a, const std::string& function) {
  const std::string id = context.minion_id();
  const match::Target target =
      match::Target::parse(a.target, a.target_type, {.nodegroups = context.config().get("nodegroups")});
  if (!target.matches({id, context.grains(), target.reads_pillar() ? context.pillar() : Value()})) return {};
  const Dict entries = read_local_mine(context.config());
  const Value* entry = entries.find(function);
  if (entry == nullptr) return {};
  return {{id, (*entry)["__saltmine_acl__"].is_none() ? *entry : (*entry)["__data__"]}};
}

Value get(Context& context, const GetArgs& a) {
  const Strings functions = comma_list(a.function);
  const bool by_function = functions.size() != 1 || a.function.is_sequence();
  Value found = Dict();
  if (context.services().master != nullptr) {
    found = tell_master(context, "_mine_get", {{"tgt", a.target}, {"fun", a.function}, {"tgt_type", a.target_type}});
  } else if (!by_function) {
    found = read_locally(context, a, functions[0]);
  } else {
    for (const std::string& function : functions) {
      if (Dict entries = read_locally(context, a, function); !entries.empty())
        found.edit_dict().set(function, std::move(entries));
    }
  }
  if (!a.exclude_minion) return found;
  if (by_function) {
    for (auto& [function, entries] : found.edit_dict()) entries.edit_dict().erase(context.minion_id());
  } else {
    found.edit_dict().erase(context.minion_id());
  }
  return found;
}

struct DeleteArgs {
  std::string function;
};

Value remove(Context& context, const DeleteArgs& a) {
  if (context.services().master != nullptr) return tell_master(context, "_mine_delete", {{"fun", a.function}});
  edit_local_mine(context.config(), [&](Dict& kept) { kept.erase(a.function); });
  return true;
}

Value flush(Context& context, const NoArgs& /*a*/) {
  return context.services().master != nullptr ? tell_master(context, "_mine_flush", {}) : store(context, {}, true);
}

Value valid(Context& context, const NoArgs& /*a*/) {
  Dict functions;
  for (const auto& [name, written] : configured_functions(context)) {
    const MineSource source = MineSource::configured(name, written);
    if (context.registry().find_function(source.function.str()) == nullptr) continue;
    List arguments = source.args.positional;
    for (const auto& [keyword, value] : source.args.keywords) arguments.emplace_back(Dict{{keyword, value}});
    functions.set(name, name == source.function ? written : Value(Dict{{source.function, std::move(arguments)}}));
  }
  return functions.empty() ? Value() : Value(std::move(functions));
}

}  // namespace

void declare_mine(Module& module) {
  module.function("mine.update", &update, "Run the `mine_functions` and send their results to the mine.")
      .optional("clear", &UpdateArgs::clear, "Remove this minion's other entries.")
      .optional("mine_functions", &UpdateArgs::mine_functions, "Run these instead of the configured ones.")
      .example("salt '*' mine.update");
  module.function("mine.send", &send, "Run one function and send its result to the mine.")
      .required("name", &SendArgs::name, "The function, or the entry's name when `mine_function` is given.")
      .rest("args", &SendArgs::arguments, "The function's arguments.")
      .keywords("kwargs", &SendArgs::keywords, "Its keywords, and `mine_function`, `allow_tgt` and `allow_tgt_type`.")
      .example("salt '*' mine.send addresses mine_function=network.ip_addrs eth0");
  module.function("mine.get", &get, "Return what the matching minions have sent to the mine.")
      .required("tgt", &GetArgs::target, "The minions.")
      .required("fun", &GetArgs::function, "The entry's name, or several.")
      .optional("tgt_type", &GetArgs::target_type, "The type of the target.")
      .optional("exclude_minion", &GetArgs::exclude_minion, "Leave out this minion.")
      .example("salt '*' mine.get 'role:web' network.ip_addrs grain");
  module.function("mine.delete", &remove, "Remove one of this minion's entries.")
      .required("fun", &DeleteArgs::function, "The entry's name.");
  module.function("mine.flush", &flush, "Remove all of this minion's entries.");
  module.function("mine.valid", &valid, "List the `mine_functions` that exist.");
}

}  // namespace brine::modules
