#include <algorithm>

#include "base/data.h"
#include "base/text.h"
#include "function/registry.h"
#include "modules/grains/edit.h"
#include "modules/grains/filter_by.h"

namespace brine::modules {
namespace {

struct ReadArgs {
  std::string key;
  Strings keys;
  Value fallback = "";
  std::string delimiter = ":";
  bool sanitize = false;
};

Value get(Context& context, const ReadArgs& args) {
  const Value* found = traverse(context.grains(), args.key, args.delimiter);
  return found ? *found : args.fallback;
}

Value has_value(Context& context, const ReadArgs& args) { return traverse(context.grains(), args.key) != nullptr; }

Value equals(Context& context, const ReadArgs& args) {
  return get(context, {.key = args.key}).str() == args.fallback.str();
}

/// Hides what identifies the machine, for a report that is to be shared.
Dict sanitized(Dict grains) {
  constexpr std::pair<std::string_view, std::string_view> stand_ins[] = {{"id", "MINION"},
                                                                         {"host", "MINION"},
                                                                         {"localhost", "MINION"},
                                                                         {"nodename", "MINION"},
                                                                         {"domain", "DOMAINNAME"},
                                                                         {"fqdn", "MINION.DOMAINNAME"},
                                                                         {"serialnumber", "XXXXXXXX"}};
  for (const auto& [name, stand_in] : stand_ins) {
    if (grains.contains(name)) grains.set(name, stand_in);
  }
  return grains;
}

Value items(Context& context, const ReadArgs& args) {
  return args.sanitize ? sanitized(context.grains().as_dict()) : context.grains();
}

Value item(Context& context, const ReadArgs& args) {
  Dict found;
  for (const std::string& key : args.keys) found.set(key, get(context, {key, {}, args.fallback, args.delimiter}));
  return args.sanitize ? sanitized(found) : found;
}

Value names(Context& context, const NoArgs&) { return sorted(context.grains().as_dict().key_names()); }
Value choose(Context& context, const FilterByArgs& args) { return filter_by(context.grains(), args); }

struct WriteArgs : GrainEdit {
  Dict grains;
  bool convert = false;
  bool refresh_pillar = true;
};

Value set_values(Context& context, const WriteArgs& args) {
  store_grains(context, args.grains, args.destructive, args.refresh_pillar);
  return args.grains;
}

Value set_value(Context& context, const WriteArgs& args) {
  WriteArgs one = args;
  one.grains = {{args.path, args.value}};
  return set_values(context, one);
}

Value set(Context& context, const WriteArgs& args) {
  Dict changes;
  try {
    changes = edited_grain(context.grains(), args);
  } catch (const Error& refusal) {
    return Dict{{"comment", refusal.message()}, {"changes", Dict()}, {"result", false}};
  }
  if (!changes.empty()) store_grains(context, changes, args.destructive);
  return Dict{{"comment", changes.empty() ? "Grain is already set" : ""}, {"changes", changes}, {"result", true}};
}

Value delete_key(Context& context, const WriteArgs& args) {
  WriteArgs removal = args;
  removal.destructive = true;
  return set(context, removal);
}

Value store_list(Context& context, const WriteArgs& args, List items) {
  const Dict changes = edited_grain(context.grains(), {args.path, std::move(items), args.delimiter, true});
  store_grains(context, changes);
  return changes;
}

Value append(Context& context, const WriteArgs& args) {
  const Value old = get(context, {args.path, {}, List(), args.delimiter});
  if (!old.is_list() && !args.convert) return fmt::format("The key {} is not a valid list", args.path);
  List items = to_list(old);
  if (std::find(items.begin(), items.end(), args.value) != items.end()) {
    return fmt::format("The val {} was already in the list {}", args.value, args.path);
  }
  for (const Value& added : args.value.is_list() ? args.value.as_list() : List{args.value}) items.push_back(added);
  return store_list(context, args, std::move(items));
}

Value remove(Context& context, const WriteArgs& args) {
  const Value old = get(context, {args.path, {}, List(), args.delimiter});
  if (!old.is_list()) return fmt::format("The key {} is not a valid list", args.path);
  List items = old.as_list();
  const auto found = std::find(items.begin(), items.end(), args.value);
  if (found == items.end()) return fmt::format("The val {} was not in the list {}", args.value, args.path);
  items.erase(found);
  return store_list(context, args, std::move(items));
}

constexpr std::string_view key_doc = "The grain's name, or the path to a nested one.";
constexpr std::string_view delimiter_doc = "Separates the steps of a path.";

void declare_readers(Module& module) {
  module.function("grains.get", &get, "Return one grain.")
      .required("key", &ReadArgs::key, key_doc)
      .optional("default", &ReadArgs::fallback, "Returned when the grain is missing.")
      .optional("delimiter", &ReadArgs::delimiter, delimiter_doc)
      .inert({"ordered"}, "Dictionaries always keep their order.")
      .self_contained()
      .trivial()
      .example("salt '*' grains.get ip_interfaces:eth0");
  module.function_alias("grains.fetch", "grains.get");
  module.function("grains.item", &item, "Return some grains, by name.")
      .rest("keys", &ReadArgs::keys, "Names or paths.")
      .optional("default", &ReadArgs::fallback, "Stands for a grain that is missing.")
      .optional("delimiter", &ReadArgs::delimiter, delimiter_doc)
      .optional("sanitize", &ReadArgs::sanitize, "Hide names and serial numbers.")
      .self_contained()
      .trivial()
      .example("salt '*' grains.item os osrelease");
  module.function("grains.items", &items, "Return all grains.")
      .optional("sanitize", &ReadArgs::sanitize, "Hide names and serial numbers.")
      .self_contained()
      .trivial();
  module.function("grains.ls", &names, "Return the names of all grains.").self_contained().trivial();
  module.function("grains.has_value", &has_value, "Say whether a grain exists.")
      .required("key", &ReadArgs::key, key_doc)
      .self_contained();
  module.function("grains.equals", &equals, "Say whether a grain has a value, compared as text.")
      .required("key", &ReadArgs::key, key_doc)
      .required("value", &ReadArgs::fallback, "The value.")
      .self_contained();
  module.function("grains.filter_by", &choose, "Pick the entry of a dictionary whose key matches a grain.")
      .required("lookup_dict", &FilterByArgs::choices, "The choices; keys may be globs.")
      .optional("grain", &FilterByArgs::path, key_doc)
      .optional("merge", &FilterByArgs::merge, "A dictionary to lay over the choice.")
      .optional("default", &FilterByArgs::fallback, "The key to take when none matches.")
      .optional("base", &FilterByArgs::base, "The key of a dictionary to lay under the choice.")
      .self_contained()
      .example("{% set apache = salt['grains.filter_by']({'Debian': 'apache2', 'RedHat': 'httpd'}) %}");
}

void declare_writers(Module& module) {
  constexpr std::string_view destructive_doc = "A value of None removes the key.";
  constexpr std::string_view force_doc = "Also replace a list or a dictionary.";
  constexpr std::string_view refresh_doc = "Then give the running minion a fresh pillar.";
  module.function("grains.setval", &set_value, "Write one top-level grain to the grains file.")
      .required("key", &WriteArgs::path, "The grain's name.")
      .required("val", &WriteArgs::value, "Its value.")
      .optional("destructive", &WriteArgs::destructive, destructive_doc)
      .optional("refresh_pillar", &WriteArgs::refresh_pillar, refresh_doc)
      .example("salt web1 grains.setval roles '[web, cache]'");
  module.function("grains.setvals", &set_values, "Write several top-level grains to the grains file.")
      .required("grains", &WriteArgs::grains, "Names and values.")
      .optional("destructive", &WriteArgs::destructive, destructive_doc)
      .optional("refresh_pillar", &WriteArgs::refresh_pillar, refresh_doc);
  module.function("grains.set", &set, "Write a grain, or one key deep inside it.")
      .required("key", &WriteArgs::path, key_doc)
      .optional("val", &WriteArgs::value, "Its value.")
      .optional("force", &WriteArgs::force, force_doc)
      .optional("destructive", &WriteArgs::destructive, destructive_doc)
      .optional("delimiter", &WriteArgs::delimiter, delimiter_doc);
  module.function("grains.delval", &set, "Set a grain to None.")
      .required("key", &WriteArgs::path, key_doc)
      .optional("destructive", &WriteArgs::destructive, "Remove the key too.")
      .optional("force", &WriteArgs::force, force_doc);
  module.function("grains.delkey", &delete_key, "Remove a grain.")
      .required("key", &WriteArgs::path, key_doc)
      .optional("force", &WriteArgs::force, force_doc);
  module.function("grains.append", &append, "Add to a grain that is a list.")
      .required("key", &WriteArgs::path, key_doc)
      .required("val", &WriteArgs::value, "A value, or a list of them.")
      .optional("convert", &WriteArgs::convert, "Make a list of a grain that is none.")
      .optional("delimiter", &WriteArgs::delimiter, delimiter_doc);
  module.function("grains.remove", &remove, "Take a value out of a grain that is a list.")
      .required("key", &WriteArgs::path, key_doc)
      .required("val", &WriteArgs::value, "The value.")
      .optional("delimiter", &WriteArgs::delimiter, delimiter_doc);
}

}  // namespace

void declare_grains_functions(Module& module) {
  declare_readers(module);
  declare_writers(module);
}

}  // namespace brine::modules
