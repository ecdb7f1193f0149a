#include <algorithm>

#include "base/data.h"
#include "base/mask.h"
#include "formats/yaml.h"
#include "function/registry.h"
#include "modules/grains/filter_by.h"
#include "modules/state/run_context.h"
#include "render/file_sources.h"

namespace brine::modules {
namespace {

struct PillarArgs {
  std::string key;
  Strings keys;
  std::optional<Value> fallback;
  bool merge = false;
  std::optional<bool> merge_lists;
  std::string delimiter = ":";
  std::string pillarenv;
  std::string saltenv;
  Value overrides;
  Value external;
  bool unmask = false;
};

/// The minion's own copy, unless the arguments ask for another or `fresh` is set.
Value pillar_for(Context& context, const PillarArgs& args, bool fresh = false) {
  if (!fresh && args.pillarenv.empty() && args.saltenv.empty()) return context.pillar();
  if (!args.overrides.is_none() && !args.overrides.is_dict()) throw Error("pillar must be a dictionary");
  Dict settings;
  if (!args.pillarenv.empty()) settings.set("pillarenv", args.pillarenv);
  if (!args.saltenv.empty()) settings.set("saltenv", args.saltenv);
  Context own = context;
  own.set_config(context.config().with(settings));
  compile_fresh_pillar(own, args.overrides);
  return own.pillar();
}

/// As in Salt, a template gets the pillar's own containers, and later calls see what it changes in them.
Value shown(const Context& context, const PillarArgs& args, const Value& value) {
  const bool mask = context.config().flag("pillar_mask_output") && !context.nested && !args.unmask;
  return mask ? masked(value) : value;
}

Value merged_over(const Value& fallback, const Value& found, bool merge_lists) {
  if (fallback.is_dict() && found.is_dict()) return merge_by_strategy(fallback, found, "recurse", merge_lists);
  if (!fallback.is_list() || !found.is_list()) return found;
  return merge_by_strategy(Dict{{"list", fallback}}, Dict{{"list", found}}, "recurse", true)["list"];
}

Value get(Context& context, const PillarArgs& args) {
  const Value pillar = pillar_for(context, args);
  const Value* found = traverse(pillar, args.key, args.delimiter);
  if (!found && !args.fallback && context.config().flag("pillar_raise_on_missing")) {
    throw Error("Pillar key not found: {}", args.key);
  }
  if (!found) return args.fallback.value_or("");
  if (!args.merge || !args.fallback) return shown(context, args, *found);
  const bool merge_lists = args.merge_lists.value_or(context.config().flag("pillar_merge_lists"));
  return shown(context, args, merged_over(*args.fallback, *found, merge_lists));
}

Value item(Context& context, const PillarArgs& args) {
  const Value pillar = pillar_for(context, args);
  Dict found;
  for (const std::string& key : args.keys) {
    const Value* value = traverse(pillar, key, args.delimiter);
    found.set(key, value ? shown(context, args, *value) : args.fallback.value_or(""));
  }
  return found;
}

Value items(Context& context, const PillarArgs& args) {
  if (!args.keys.empty()) return item(context, args);
  const bool fresh = !context.nested || !args.overrides.is_none();
  return shown(context, args, pillar_for(context, args, fresh));
}

Value with_external(Context& context, const PillarArgs& args) {
  const Value external = args.external.is_string() ? formats::parse_yaml(args.external.as_string()) : args.external;
  if (!external.is_dict() || !external.truthy()) throw Error("external must be a dictionary such as '{{libvirt: _}}'");
  if (!args.overrides.is_none() && !args.overrides.is_dict()) throw Error("pillar must be a dictionary");
  if (context.services().pillar == nullptr) throw Error("pillar.ext cannot be used here");
  const config::Config& config = context.config();
  const Value pillar = context.services().pillar->compile({.id = context.minion_id(),
                                                           .grains = context.grains(),
                                                           .saltenv = config.text("saltenv"),
                                                           .pillarenv = config.text("pillarenv"),
                                                           .overrides = args.overrides,
                                                           .external = external});
  return shown(context, args, pillar);
}

Value raw(Context& context, const PillarArgs& args) {
  if (args.key.empty()) return context.pillar().deep_copy();
  const Value* found = context.pillar().as_dict().find(args.key);
  return found ? found->deep_copy() : Dict();
}

Value keys_of(const Value& dict) {
  List keys;
  for (const auto& entry : dict.as_dict()) keys.push_back(entry.key);
  return keys;
}

Value top_level_keys(Context& context, const PillarArgs& args) { return keys_of(items(context, args)); }

Value keys(Context& context, const PillarArgs& args) {
  const Value* found = traverse(context.pillar(), args.key, args.delimiter);
  if (!found) throw Error("Pillar key not found: {}", args.key);
  if (!found->is_dict()) throw Error("Pillar value in key {} is not a dict", args.key);
  return keys_of(*found);
}

void replace_with_types(Value& value) {
  if (value.is_dict()) {
    for (auto& entry : value.edit_dict()) replace_with_types(entry.value);
  } else if (value.is_sequence()) {
    for (Value& item : value.edit_list()) replace_with_types(item);
  } else {
    value = fmt::format("<{}>", value.type_name());
  }
}

Value obfuscate(Context& context, const PillarArgs& args) {
  Value pillar = items(context, args);
  replace_with_types(pillar);
  return pillar;
}

Value choose(Context& context, const FilterByArgs& args) { return filter_by(context.pillar(), args); }

Value file_exists(Context& context, const PillarArgs& args) {
  const auto roots = render::open_tree(context.config(), render::Tree::pillar);
  return roots->fetch(args.saltenv.empty() ? context.saltenv() : args.saltenv, args.key).has_value();
}

Declaration<PillarArgs>& with_environments(Declaration<PillarArgs>& declaration) {
  return declaration.optional("pillarenv", &PillarArgs::pillarenv, "Compile the pillar of this environment.")
      .optional("saltenv", &PillarArgs::saltenv, "Stands for pillarenv under `pillarenv_from_saltenv`.")
      .optional("unmask", &PillarArgs::unmask, "Show strings despite `pillar_mask_output`.")
      .self_contained();
}

Declaration<PillarArgs> declare_whole(Module& module, std::string_view name, Value (*body)(Context&, const PillarArgs&),
                                      std::string_view doc) {
  return with_environments(module.function(name, body, doc)
                               .rest("keys", &PillarArgs::keys, "Only these, from the minion's own copy.")
                               .optional("pillar", &PillarArgs::overrides, "A dictionary to lay on top.")
                               .unsupported({"pillar_enc"}));
}

}  // namespace

void declare_pillar(Module& module) {
  constexpr std::string_view delimiter_doc = "Separates the steps of a path.";
  with_environments(module.function("pillar.get", &get, "Return one value from the minion's copy of its pillar.")
                        .required("key", &PillarArgs::key, "Its name, or the path to it.")
                        .optional("default", &PillarArgs::fallback, "Returned when it is missing; '' without it.")
                        .optional("merge", &PillarArgs::merge, "Lay the value over the default.")
                        .optional("merge_nested_lists", &PillarArgs::merge_lists, "Join lists when merging.")
                        .optional("delimiter", &PillarArgs::delimiter, delimiter_doc))
      .example("salt '*' pillar.get pkgs:apache");
  module.function_alias("pillar.fetch", "pillar.get");
  with_environments(module.function("pillar.item", &item, "Return some values from the minion's copy, by name.")
                        .rest("keys", &PillarArgs::keys, "Names or paths.")
                        .optional("default", &PillarArgs::fallback, "Stands for one that is missing.")
                        .optional("delimiter", &PillarArgs::delimiter, delimiter_doc));
  declare_whole(module, "pillar.items", &items, "Compile the pillar afresh, and return it.")
      .example("salt web1 pillar.items");
  module.function_alias("pillar.data", "pillar.items");
  declare_whole(module, "pillar.ls", &top_level_keys, "Return the top-level keys of a fresh pillar.");
  declare_whole(module, "pillar.obfuscate", &obfuscate, "Return a fresh pillar with each value replaced by its type.");
  module.function("pillar.ext", &with_external, "Compile the pillar with one more external pillar, and return it.")
      .required("external", &PillarArgs::external,
                "An item as in `ext_pillar`, of a kind that `on_demand_ext_pillar` lists.")
      .optional("pillar", &PillarArgs::overrides, "A dictionary to lay on top.")
      .optional("unmask", &PillarArgs::unmask, "Show strings despite `pillar_mask_output`.")
      .example("salt web1 pillar.ext '{git: [\"trial https://git.example.com/pillar.git\"]}'");
  module.function("pillar.raw", &raw, "Return the minion's copy of its pillar.")
      .optional("key", &PillarArgs::key, "Only this top-level key.")
      .self_contained();
  module.function("pillar.keys", &keys, "Return the keys of a dictionary in the pillar.")
      .required("key", &PillarArgs::key, "The path to it.")
      .optional("delimiter", &PillarArgs::delimiter, delimiter_doc)
      .self_contained();
  module.function("pillar.filter_by", &choose, "Pick the entry of a dictionary whose key matches a pillar value.")
      .required("lookup_dict", &FilterByArgs::choices, "The choices; keys may be globs.")
      .required("pillar", &FilterByArgs::path, "The path to the value.")
      .optional("merge", &FilterByArgs::merge, "A dictionary to lay over the choice.")
      .optional("default", &FilterByArgs::fallback, "The key to take when none matches.")
      .optional("base", &FilterByArgs::base, "The key of a dictionary to lay under the choice.")
      .self_contained();
  module.function("pillar.file_exists", &file_exists, "Say whether the pillar roots of this machine have a file.")
      .required("path", &PillarArgs::key, "Relative to the roots.")
      .optional("saltenv", &PillarArgs::saltenv, "The environment.")
      .self_contained();
}

}  // namespace brine::modules
