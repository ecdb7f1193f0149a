#include "base/data.h"
#include "base/log.h"
#include "base/text.h"
#include "function/registry.h"
#include "function/sources.h"
#include "match/target.h"

namespace brine::modules {
namespace {

/// One entry of `mine_functions`, or one call of mine.send.
struct Source {
  std::string function;
  Args args{};
  Value allow_tgt{};
  Value allow_tgt_type{};

  /// Takes out of the keywords those that are the mine's own.
  Source(const std::string& name, Args given) : function(name), args(std::move(given)) {
    const auto take = [this](std::string_view keyword) {
      Value value = args.keywords.get(keyword);
      args.keywords.erase(keyword);
      return value;
    };
    if (const Value named = take("mine_function"); !named.is_none()) function = named.str();
    allow_tgt = take("allow_tgt");
    allow_tgt_type = take("allow_tgt_type");
  }

  Value entry(Context& context) const {
    Value value = context.call(function, args);
    if (allow_tgt.is_none()) return value;
    Dict guarded{{"__data__", std::move(value)}, {"__saltmine_acl__", 1}, {"allow_tgt", allow_tgt}};
    if (!allow_tgt_type.is_none()) guarded.set("allow_tgt_type", allow_tgt_type);
    return guarded;
  }
};

/// Arguments are written as a dict of keywords, or as a list in which a dict with one key is a keyword.
Source configured_source(const std::string& name, const Value& written) {
  Args args;
  if (written.is_dict()) args.keywords = written.as_dict();
  for (const Value& item : written.is_sequence() ? written.as_list() : List()) {
    item.is_dict() && item.as_dict().size() == 1 ? args.keywords.update(item.as_dict())
                                                 : args.positional.push_back(item);
  }
  return {name, std::move(args)};
}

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
      entries.set(name, configured_source(name.str(), written).entry(context));
    } catch (const Error& error) {
      log::error("The mine function '{}' failed: {}", name, error.message());
    }
  }
  return entries;
}

/// Without a master the mine holds only this minion's entries: its `mine_functions`, run when they are asked for, under
/// whatever this job has sent.
struct LocalMine {
  Dict sent;
};

Value tell_master(Context& context, std::string_view command, Dict fields) {
  const Value answer = context.services().master->request(command, std::move(fields));
  if (answer == "") throw Error("The master refused {}; see its log", command);
  return answer;
}

Value store(Context& context, Dict entries, bool clear) {
  if (context.services().master == nullptr) {
    if (clear) context.cache<LocalMine>().sent.clear();
    context.cache<LocalMine>().sent.update(entries);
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
  return store(context, {{a.name, Source(a.name, {a.arguments, a.keywords}).entry(context)}}, false);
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
  Dict entries = context.cache<LocalMine>().sent;
  if (const Dict configured = configured_functions(context);
      !entries.contains(function) && configured.contains(function)) {
    entries = gather(context, {{function, configured.get(function)}});
  }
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
  context.cache<LocalMine>().sent.erase(a.function);
  return true;
}

Value flush(Context& context, const NoArgs& /*a*/) {
  return context.services().master != nullptr ? tell_master(context, "_mine_flush", {}) : store(context, {}, true);
}

Value valid(Context& context, const NoArgs& /*a*/) {
  Dict functions;
  for (const auto& [name, written] : configured_functions(context)) {
    const Source source = configured_source(name.str(), written);
    if (context.registry().find_function(source.function) == nullptr) continue;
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
