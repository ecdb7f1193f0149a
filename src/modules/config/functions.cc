#include <algorithm>

#include "base/data.h"
#include "base/text.h"
#include "function/registry.h"
#include "modules/config/sdb.h"
#include "pillar/sources.h"

namespace brine::modules {
namespace {

struct ConfigArgs {
  std::string key;
  Value fallback = "";
  std::string delimiter = ":";
  std::string merge;
  bool omit_opts = false;
  bool omit_grains = false;
  bool omit_pillar = false;
  bool omit_master = false;
  bool omit_all = false;
  bool wildcard = false;
};

enum class Layer { settings, grains, pillar, master };
constexpr Layer layers_first_to_last[] = {Layer::settings, Layer::grains, Layer::pillar, Layer::master};
constexpr Layer layers_last_to_first[] = {Layer::master, Layer::pillar, Layer::grains, Layer::settings};

/// A dict, or None. Grains and pillar are loaded only when the search gets to them.
Value data_of(Context& context, Layer layer, const ConfigArgs& args) {
  if (args.omit_all) return {};
  switch (layer) {
    case Layer::settings:
      return args.omit_opts ? Value() : context.config().all();
    case Layer::grains:
      return args.omit_grains ? Value() : context.grains();
    case Layer::pillar:
      return args.omit_pillar ? Value() : context.pillar();
    case Layer::master:
      break;
  }
  return args.omit_master || !context.pillar()["master"].is_dict() ? Value() : context.pillar()["master"];
}

bool holds_text(const Value& data, const Value& text) {
  if (data.is_sequence())
    return std::ranges::any_of(data.as_list(), [&](const Value& item) { return holds_text(item, text); });
  if (!data.is_dict()) return data == text;
  return std::ranges::any_of(data.as_dict(), [&](const Dict::Entry& entry) { return holds_text(entry.value, text); });
}

/// A minion chooses its grains and its overrides, and must not choose with them which of the master's secrets is read.
bool is_chosen_by_minion(Context& context, const Value& address) {
  const Value* compiled = context.cache<pillar::Subject>().pillar;
  return compiled != nullptr && context.config().role() == config::Role::master &&
         !holds_text(context.config().all(), address) && !holds_text(*compiled, address);
}

Value usable(Context& context, const Value& found) {
  const bool is_address = found.is_string() && found.as_string().starts_with("sdb://");
  return is_address && !is_chosen_by_minion(context, found) ? look_up_sdb(context, found.as_string())
                                                            : found.deep_copy();
}

Value get_merged(Context& context, const ConfigArgs& args) {
  const std::string first_step = split(args.key, args.delimiter, 1).front();
  Value merged = Dict();
  for (const Layer layer : layers_last_to_first) {
    const Value data = data_of(context, layer, args);
    if (const Value* part = traverse(data, first_step, args.delimiter)) {
      merged = merge_by_strategy(merged, Dict{{first_step, *part}}, args.merge == "overwrite" ? "overwrite" : "recurse",
                                 context.config().flag("pillar_merge_lists"));
    }
  }
  const Value* found = traverse(merged, args.key, args.delimiter);
  return found ? usable(context, *found) : args.fallback;
}

Value get(Context& context, const ConfigArgs& args) {
  if (!args.merge.empty()) return get_merged(context, args);
  for (const Layer layer : layers_first_to_last) {
    const Value data = data_of(context, layer, args);
    if (const Value* found = traverse(data, args.key, args.delimiter)) return usable(context, *found);
  }
  return args.fallback;
}

Value matching(Context& context, const ConfigArgs& args) {
  Dict matches;
  for (const Layer layer : layers_last_to_first) {
    const Value data = data_of(context, layer, args);
    if (data.is_none()) continue;
    for (const auto& [key, value] : data.as_dict()) {
      if (glob_match(args.key, key.str())) matches.set(key, value.deep_copy());
    }
  }
  return matches;
}

Value option(Context& context, const ConfigArgs& args) {
  if (args.wildcard) {
    const Value matches = matching(context, args);
    return matches.truthy() || !args.fallback.truthy() ? matches : args.fallback;
  }
  for (const Layer layer : layers_first_to_last) {
    const Value data = data_of(context, layer, args);
    if (const Value* found = data.is_dict() ? data.as_dict().find(args.key) : nullptr) return usable(context, *found);
  }
  return args.fallback.is_none() ? "" : args.fallback;
}

Value dotted(Context& context, const ConfigArgs& args) {
  return matching(context, {.key = args.key + ".*", .omit_grains = true, .omit_pillar = true});
}

Value settings(Context& context, const NoArgs&) { return context.config().all().deep_copy(); }

Declaration<ConfigArgs>& with_omissions(Declaration<ConfigArgs>& declaration) {
  return declaration.optional("omit_opts", &ConfigArgs::omit_opts, "Pass over the settings.")
      .optional("omit_grains", &ConfigArgs::omit_grains, "Pass over the grains.")
      .optional("omit_pillar", &ConfigArgs::omit_pillar, "Pass over the pillar.")
      .optional("omit_master", &ConfigArgs::omit_master, "Pass over the master's settings in the pillar.")
      .self_contained();
}

}  // namespace

void declare_config(Module& module) {
  with_omissions(module.function("config.get", &get, "Look for a value in the settings, the grains, then the pillar.")
                     .required("key", &ConfigArgs::key, "Its name, or the path to it.")
                     .optional("default", &ConfigArgs::fallback, "Returned when none has it.")
                     .optional("delimiter", &ConfigArgs::delimiter, "Separates the steps of a path.")
                     .optional("merge", &ConfigArgs::merge, "`recurse` or `overwrite`: merge all that have it."))
      .example("salt '*' config.get nginx:workers 4");
  with_omissions(module.function("config.option", &option, "Like `config.get`, for a top-level key.")
                     .required("value", &ConfigArgs::key, "The key.")
                     .optional("default", &ConfigArgs::fallback, "Returned when none has it."))
      .optional("omit_all", &ConfigArgs::omit_all, "Pass over everything.")
      .optional("wildcard", &ConfigArgs::wildcard, "Take the key as a glob, and return all matches.");
  module.function("config.dot_vals", &dotted, "Return the settings whose names start with a word and a dot.")
      .required("value", &ConfigArgs::key, "The word.")
      .self_contained();
  module.function("config.items", &settings, "Return all settings.").self_contained();
}

}  // namespace brine::modules
