#include <algorithm>

#include "base/data.h"
#include "base/text.h"
#include "function/plan.h"
#include "function/registry.h"
#include "modules/grains/edit.h"

namespace brine::modules {
namespace {

struct GrainArgs : GrainEdit {
  bool convert = false;
};

const Value* current(Context& context, const GrainArgs& args) {
  return traverse(context.grains(), args.path, args.delimiter);
}

bool holds(const List& items, const Value& value) {
  return std::find(items.begin(), items.end(), value) != items.end();
}

/// Unlike with to_list(), None is a value here.
List listed(const Value& value) { return value.is_list() ? value.as_list() : List{value}; }

Step store(Context& context, const Dict& grain, Dict changes, bool destructive = false) {
  return {.changes = std::move(changes),
          .apply = [&context, grain, destructive](Outcome&) { store_grains(context, grain, destructive); }};
}

Dict with_list(Context& context, const GrainArgs& args, const List& items) {
  return edited_grain(context.grains(), {args.path, items, args.delimiter, true});
}

/// The items of a list grain; one that is missing or empty has none.
List current_list(Context& context, const GrainArgs& args) {
  const Value* grain = current(context, args);
  if (!grain || !grain->truthy()) return {};
  if (!grain->is_list()) throw Error("Grain {} is not a valid list", args.path);
  return grain->as_list();
}

Plan exists(Context& context, const GrainArgs& args) {
  if (!current(context, args)) throw Error("Grain does not exist");
  return Plan::nothing("Grain exists");
}

Plan present(Context& context, const GrainArgs& args) {
  const Dict grain = edited_grain(context.grains(), args);
  if (grain.empty()) return Plan::nothing("Grain is already set");
  const bool is_new = current(context, args) == nullptr;
  Step step = store(context, grain, grain);
  step.forecast = is_new ? Dict{{"new", args.path}} : Dict{{"changed", Dict{{args.path, args.value}}}};
  return Plan::of(fmt::format("Grain {} is set to be {}", args.path, is_new ? "added" : "changed"),
                  fmt::format("Set grain {} to {}", args.path, args.value), std::move(step));
}

Plan absent(Context& context, const GrainArgs& args) {
  if (!current(context, args)) return Plan::nothing(fmt::format("Grain {} does not exist", args.path));
  const Dict grain = edited_grain(context.grains(), args);
  if (grain.empty()) return Plan::nothing("Grain is already set");
  if (args.destructive) {
    return Plan::of(fmt::format("Grain {} is set to be deleted", args.path),
                    fmt::format("Grain {} was deleted", args.path),
                    store(context, grain, {{"deleted", args.path}}, true));
  }
  return Plan::of(fmt::format("Value for grain {} is set to be deleted (None)", args.path),
                  fmt::format("Value for grain {} was set to None", args.path),
                  store(context, grain, {{"grain", args.path}, {"value", nullptr}}));
}

Plan list_present(Context& context, const GrainArgs& args) {
  const List old = current_list(context, args);
  List items = old;
  for (const Value& value : listed(args.value)) {
    if (!holds(items, value)) items.push_back(value);
  }
  if (items.size() == old.size()) {
    return Plan::nothing(fmt::format("Value {} is already in grain {} (or pending)", args.value, args.path));
  }
  const Value added = args.value.is_list() ? List(items.begin() + std::ssize(old), items.end()) : args.value;
  const Dict grain = with_list(context, args, items);
  return Plan::of(old.empty() ? fmt::format("Grain {} is set to be added", args.path)
                              : fmt::format("Value {} is set to be appended to grain {}", added, args.path),
                  fmt::format("Append value {} to grain {}", added, args.path),
                  store(context, grain, {{"new", grain}}));
}

Plan list_absent(Context& context, const GrainArgs& args) {
  List items = current_list(context, args);
  if (items.empty()) return Plan::nothing(fmt::format("Grain {} does not exist", args.path));
  List deleted;
  Strings would;
  Strings did;
  for (const Value& value : listed(args.value)) {
    if (std::erase(items, value) == 0) {
      did.push_back(would.emplace_back(fmt::format("Value {} is absent from grain {}", value, args.path)));
      continue;
    }
    deleted.push_back(value);
    would.push_back(fmt::format("Value {} in grain {} is set to be deleted", value, args.path));
    did.push_back(fmt::format("Value {} was deleted from grain {}", value, args.path));
  }
  if (deleted.empty()) return Plan::nothing(join(did, "\n"));
  return Plan::of(join(would, "\n"), join(did, "\n"),
                  store(context, with_list(context, args, items), {{"deleted", deleted}}));
}

Plan append(Context& context, const GrainArgs& args) {
  const Value* grain = current(context, args);
  if (!grain) throw Error("Grain {} does not exist", args.path);
  if (!grain->is_list() && !args.convert) throw Error("Grain {} is not a valid list", args.path);
  List items = to_list(*grain);
  const std::size_t before = items.size();
  for (const Value& value : listed(args.value)) {
    if (!holds(items, value)) items.push_back(value);
  }
  if (grain->is_list() && items.size() == before) {
    return Plan::nothing(fmt::format("Value {} is already in the list for grain {}", args.value, args.path));
  }
  return Plan::of(fmt::format("Value {} in grain {} is set to be added", args.value, args.path),
                  fmt::format("Value {} was added to grain {}", args.value, args.path),
                  store(context, with_list(context, args, items), {{"added", args.value}}));
}

Declaration<GrainArgs> declare(Module& module, std::string_view name, Plan (*body)(Context&, const GrainArgs&),
                               std::string_view doc, std::string_view value_doc = "") {
  auto declaration = module.state(name, body, doc);
  declaration.required("name", &GrainArgs::path, "The grain's name, or the path to a nested one.");
  if (!value_doc.empty()) declaration.required("value", &GrainArgs::value, value_doc);
  return declaration.optional("delimiter", &GrainArgs::delimiter, "Separates the steps of a path.");
}

}  // namespace

void declare_grains_states(Module& module) {
  constexpr std::string_view force_doc = "Also replace a list or a dictionary.";
  constexpr std::string_view values_doc = "A value, or a list of them.";
  declare(module, "grains.exists", &exists, "Fail unless a grain exists.");
  declare(module, "grains.present", &present, "Give a grain a value.", "The value.")
      .optional("force", &GrainArgs::force, force_doc);
  declare(module, "grains.absent", &absent, "Set a grain to None.")
      .optional("destructive", &GrainArgs::destructive, "Remove the key too.")
      .optional("force", &GrainArgs::force, force_doc);
  declare(module, "grains.list_present", &list_present, "Have values in a grain that is a list.", values_doc);
  declare(module, "grains.list_absent", &list_absent, "Keep values out of a grain that is a list.", values_doc);
  declare(module, "grains.append", &append, "Add to a list grain that exists.", values_doc)
      .optional("convert", &GrainArgs::convert, "Make a list of a grain that is none.");
}

}  // namespace brine::modules
