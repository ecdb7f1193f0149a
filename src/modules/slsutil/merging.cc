// The functions with which formulas lay overrides on their defaults: slsutil.merge, defaults.merge and their kin.

#include "base/aliasing.h"
#include "base/data.h"
#include "base/text.h"
#include "function/registry.h"
#include "function/sources.h"
#include "render/render.h"

namespace brine::modules {
namespace {

struct MergeArgs {
  Value base;
  Value incoming;
  std::string strategy = "smart";
  bool merge_lists = false;
  bool recursive = true;
  bool in_place = true;
  bool convert_none = true;
};

Value update(Context&, const MergeArgs& args) {
  if (args.recursive) {
    merge_into_aliased(args.base, args.incoming.as_dict(), args.merge_lists);
  } else {
    aliased_dict(args.base).update(args.incoming.as_dict());
  }
  return args.base;
}

Value merge(Context&, const MergeArgs& args) {
  return merge_by_strategy(args.base, args.incoming, args.strategy, args.merge_lists);
}

Value merge_all(Context&, const MergeArgs& args) {
  Value merged = Dict();
  for (const Value& layer : args.base.as_list())
    merged = merge_by_strategy(merged, layer, args.strategy, args.merge_lists);
  return merged;
}

Value dict_or_empty(const Value& value, const MergeArgs& args) {
  return value.is_none() && args.convert_none ? Dict() : value;
}

Value merge_defaults(Context& context, const MergeArgs& args) {
  if (args.base.is_none() && args.in_place) throw Error("Can't perform in-place merge into NoneType");
  return update(context, {.base = args.in_place ? args.base : dict_or_empty(args.base, args).deep_copy(),
                          .incoming = dict_or_empty(args.incoming, args),
                          .merge_lists = args.merge_lists});
}

struct UpdateArgs : MergeArgs {
  UpdateArgs() { merge_lists = true; }
};

Value update_each(Context&, const UpdateArgs& args) {
  if (args.base.is_none() && args.in_place) throw Error("Can't perform in-place update into NoneType");
  Value nodes = args.in_place ? args.base : dict_or_empty(args.base, args).deep_copy();
  for (auto& [name, node] : aliased_dict(nodes)) {
    node =
        merge_by_strategy(dict_or_empty(args.incoming, args), dict_or_empty(node, args), "recurse", args.merge_lists);
  }
  return nodes;
}

Value deep_copy(Context&, const MergeArgs& args) { return args.base.deep_copy(); }

struct DefaultArgs {
  std::string key;
  Value fallback = "";
};

Value read_default(Context& context, const DefaultArgs& args) {
  const Strings formula_and_path = split(args.key, ":", 1);
  for (const std::string_view format : {"yaml", "json"}) {
    const auto path =
        context.files().fetch(context.saltenv(), fmt::format("{}/defaults.{}", formula_and_path[0], format));
    if (!path) continue;
    const Value defaults = render::render_pipeline(context, {.local_path = *path}, std::string(format));
    const Value* found = formula_and_path.size() == 1 ? &defaults : traverse(defaults, formula_and_path[1]);
    return found ? *found : args.fallback;
  }
  return args.fallback;
}

constexpr std::string_view lists_doc = "Join lists instead of replacing them.";

}  // namespace

void declare_slsutil_merging(Module& module) {
  constexpr std::string_view strategy_doc = "smart, recurse, overwrite, list, aggregate or none.";
  constexpr std::string_view renderer_doc = "It matters only for the yamlex renderer.";
  module.function("slsutil.update", &update, "Lay one dictionary over another, in place.")
      .required("dest", &MergeArgs::base, "The one that changes.")
      .required("upd", &MergeArgs::incoming, "The one on top.")
      .optional("recursive_update", &MergeArgs::recursive, "Merge nested dictionaries too.")
      .optional("merge_lists", &MergeArgs::merge_lists, lists_doc)
      .self_contained();
  module.function("slsutil.merge", &merge, "Return one dictionary laid over another.")
      .required("obj_a", &MergeArgs::base, "The one below.")
      .required("obj_b", &MergeArgs::incoming, "The one on top.")
      .optional("strategy", &MergeArgs::strategy, strategy_doc)
      .inert({"renderer"}, renderer_doc)
      .optional("merge_lists", &MergeArgs::merge_lists, lists_doc)
      .self_contained();
  module.function("slsutil.merge_all", &merge_all, "Return a list of dictionaries laid over each other.")
      .required("lst", &MergeArgs::base, "From the lowest to the topmost.")
      .optional("strategy", &MergeArgs::strategy, strategy_doc)
      .inert({"renderer"}, renderer_doc)
      .optional("merge_lists", &MergeArgs::merge_lists, lists_doc)
      .self_contained();
}

void declare_defaults(Module& module) {
  constexpr std::string_view in_place_doc = "Change `dest` itself.";
  constexpr std::string_view none_doc = "Take None for an empty dictionary.";
  module.function("defaults.merge", &merge_defaults, "Lay one dictionary over another.")
      .required("dest", &MergeArgs::base, "The one below.")
      .required("src", &MergeArgs::incoming, "The one on top.")
      .optional("merge_lists", &MergeArgs::merge_lists, lists_doc)
      .optional("in_place", &MergeArgs::in_place, in_place_doc)
      .optional("convert_none", &MergeArgs::convert_none, none_doc)
      .self_contained();
  module.function("defaults.update", &update_each, "Lay each value of a dictionary over the same defaults.")
      .required("dest", &UpdateArgs::base, "A dictionary of dictionaries.")
      .required("defaults", &UpdateArgs::incoming, "What lies under each.")
      .optional("merge_lists", &UpdateArgs::merge_lists, lists_doc)
      .optional("in_place", &UpdateArgs::in_place, in_place_doc)
      .optional("convert_none", &UpdateArgs::convert_none, none_doc)
      .self_contained();
  module.function("defaults.get", &read_default, "Return a value from a formula's defaults.yaml or defaults.json.")
      .required("key", &DefaultArgs::key, "The formula's folder, then a colon and the path to the value.")
      .optional("default", &DefaultArgs::fallback, "Returned when it is missing.")
      .self_contained();
  module.function("defaults.deepcopy", &deep_copy, "Return a copy that shares nothing.")
      .required("source", &MergeArgs::base, "Any data.")
      .self_contained();
}

}  // namespace brine::modules
