// Places where a template can keep things: `temp` for files, and `data` for values that outlast the job.

#include "base/data.h"
#include "base/digest.h"
#include "formats/yaml.h"
#include "function/registry.h"
#include "modules/shared/stored_dict.h"
#include "os/path.h"
#include "os/process.h"
#include "os/write.h"

namespace brine::modules {
namespace {

struct TempArgs {
  std::string suffix;
  std::string prefix = "tmp";
  std::string parent;
};

/// Nobody can guess the name, so nobody can have put something there.
std::string unused_path(const TempArgs& args) {
  constexpr std::size_t name_bytes = 12;
  const std::string parent = args.parent.empty() ? os::get_env("TMPDIR").value_or("/tmp") : args.parent;
  return os::join_path(parent, args.prefix + to_hex(random_bytes(name_bytes)) + args.suffix);
}

Value temporary_folder(Context&, const TempArgs& args) {
  const std::string path = unused_path(args);
  os::make_directory(path, {.mode = 0700});
  return path;
}

Value temporary_file(Context&, const TempArgs& args) {
  const std::string path = unused_path(args);
  os::write_file(path, "", {.mode = 0600});
  return path;
}

struct DataArgs {
  Value key;
  Value value;
  Value expected;
};

using A = DataArgs;

StoredDict store_of(const Context& context) { return {context, "datastore"}; }

Value load(Context& context, const NoArgs&) { return store_of(context).read(); }

Value clear(Context& context, const NoArgs&) {
  store_of(context).edit([](Dict& data) { data.clear(); });
  return true;
}

Value dump(Context& context, const A& args) {
  const Value given = args.value.is_string() ? formats::parse_yaml(args.value.as_string()) : args.value;
  if (given.is_dict()) store_of(context).edit([&](Dict& data) { data = given.as_dict(); });
  return given.is_dict();
}

Value update(Context& context, const A& args) {
  store_of(context).edit([&](Dict& data) { data.set(args.key, args.value); });
  return true;
}

Value compare_and_set(Context& context, const A& args) {
  bool agrees = false;
  store_of(context).edit([&](Dict& data) {
    Dict::Entry* entry = data.find_entry(args.key);
    agrees = entry != nullptr && entry->value == args.expected;
    if (agrees) entry->value = args.value;
  });
  return agrees;
}

Value pop(Context& context, const A& args) {
  Value taken = args.value;
  store_of(context).edit([&](Dict& data) {
    if (const Dict::Entry* entry = data.find_entry(args.key)) taken = entry->value;
    data.erase_key(args.key);
  });
  return taken;
}

Value get(Context& context, const A& args) {
  const Dict data = store_of(context).read();
  List found;
  for (const Value& key : to_list(args.key)) {
    const Dict::Entry* entry = data.find_entry(key);
    if (entry != nullptr || !args.value.is_none()) found.push_back(entry != nullptr ? entry->value : args.value);
  }
  if (args.key.is_sequence()) return found;
  return found.empty() ? Value() : found.front();
}

template <Value Dict::Entry::*part>
Value listing(Context& context, const NoArgs&) {
  List parts;
  for (const Dict::Entry& entry : store_of(context).read()) parts.push_back(entry.*part);
  return parts;
}

Value has_key(Context& context, const A& args) { return store_of(context).read().find_entry(args.key) != nullptr; }

}  // namespace

void declare_temp(Module& module) {
  const auto declare = [&](std::string_view name, auto body, std::string_view doc) {
    module.function(name, body, doc)
        .optional("suffix", &TempArgs::suffix, "The end of its name.")
        .optional("prefix", &TempArgs::prefix, "The start of its name.")
        .optional("parent", &TempArgs::parent, "The folder to make it in; $TMPDIR or /tmp by default.");
  };
  declare("temp.dir", &temporary_folder, "Make a private folder, and return its path.");
  declare("temp.file", &temporary_file, "Make a private, empty file, and return its path.");
}

void declare_data(Module& module) {
  const auto by_key = [&](std::string_view name, auto body, std::string_view doc) {
    return module.function(name, body, doc).required("key", &A::key, "The key.");
  };
  by_key("data.update", &update, "Keep a value on the minion.").required("value", &A::value, "The value.");
  by_key("data.cas", &compare_and_set, "Replace a value, if it is the expected one.")
      .required("value", &A::value, "The new value.")
      .required("old_value", &A::expected, "The expected one.");
  by_key("data.get", &get, "Return a kept value, or a list of them for a list of keys.")
      .optional("default", &A::value, "For a key that is missing.");
  by_key("data.pop", &pop, "Return a kept value, and forget it.")
      .optional("default", &A::value, "For a key that is missing.");
  by_key("data.has_key", &has_key, "Say whether a value is kept.");
  module.function("data.load", &load, "Return all that is kept.");
  module.function_alias("data.items", "data.load");
  module.function("data.keys", &listing<&Dict::Entry::key>, "List the keys.");
  module.function("data.values", &listing<&Dict::Entry::value>, "List the values.");
  module.function("data.dump", &dump, "Replace all that is kept.").required("new_data", &A::value, "A dictionary.");
  module.function("data.clear", &clear, "Forget all that is kept.");
}

}  // namespace brine::modules
