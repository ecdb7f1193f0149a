#include <sys/stat.h>

#include "base/data.h"
#include "base/text.h"
#include "function/plan.h"
#include "function/registry.h"
#include "modules/shared/answer.h"
#include "modules/shared/tool.h"
#include "os/path.h"
#include "os/write.h"

namespace brine::modules {
namespace {

struct SysfsArgs {
  Value key;
  Value value;
  std::string root;
  bool full = true;
};

using A = SysfsArgs;

/// The real path; empty when there is no such thing under /sys.
std::string path_of(const std::string& key) {
  const std::string path = os::real_path(os::is_within("/sys", key) ? key : "/sys/" + key);
  return os::is_within("/sys", path) && os::exists(path) ? path : "";
}

/// Nothing for an attribute that cannot be read. One holds at most a page.
std::optional<std::string> text_of(const std::string& path) {
  constexpr std::size_t largest_page = 65536;
  try {
    return std::string(strip(os::read_range(path, 0, largest_page)));
  } catch (const Error&) {
    return std::nullopt;
  }
}

Value read_path(const std::string& path) {
  if (!os::is_directory(path)) {
    const std::string text = text_of(path).value_or("");
    if (text.empty()) return false;
    if (const auto whole = parse_int(text)) return *whole;
    const auto real = strip(text, "-.0123456789").empty() && contains(text, ".") ? parse_float(text) : std::nullopt;
    return real ? Value(*real) : Value::text_or_bytes(text);
  }
  Dict entries;
  for (const std::string& name : os::list_directory(path)) {
    const std::string child = os::join_path(path, name);
    const os::FileStatus status = os::link_status(child).value_or(os::FileStatus{});
    if (status.is_symlink() || (status.mode & S_IRUSR) == 0) continue;
    if (const Value value = read_path(child); value.truthy() || value.is_number()) entries.set(name, value);
  }
  return entries;
}

Value read_keys(Context&, const A& args) {
  Dict values;
  for (const std::string& key : to_strings(args.key)) {
    const std::string path = path_of(os::join_path(args.root, key));
    const Value value = path.empty() ? Value(false) : read_path(path);
    if (!args.key.is_sequence()) return value;
    if (!value.is_bool()) values.set(key, value);
  }
  return values;
}

std::string attribute_path(const A& args) {
  std::string path = path_of(args.key.str());
  if (path.empty()) throw Error("SysFS attribute {} doesn't exist.", args.key);
  if (os::is_directory(path)) throw Error("{} is not a SysFS attribute.", args.key);
  return path;
}

void write_key(Context&, const A& args) {
  os::overwrite_in_place(attribute_path(args), single_line(args.value.str(), "value") + "\n");
}

Value attr(Context& context, const A& args) {
  const std::string path = path_of(args.key.str());
  if (path.empty()) return false;
  if (os::is_directory(path)) return path;
  return args.value.is_none() ? read_path(path) : answering<A, &write_key>(context, args);
}

Value target(Context&, const A& args) {
  const std::string path = path_of(args.key.str());
  if (path.empty()) return false;
  return args.full ? path : os::base_name(path);
}

Value interfaces(Context&, const A& args) {
  const std::string root = path_of(args.root);
  if (root.empty() || !os::is_directory(root)) return false;
  Dict by_access{{"r", List{}}, {"w", List{}}, {"rw", List{}}};
  os::walk(root, [&](const os::Place& place, const os::FileStatus& status, int) {
    const std::string access =
        std::string((status.mode & S_IRUSR) != 0 ? "r" : "") + ((status.mode & S_IWUSR) != 0 ? "w" : "");
    if (status.is_file() && !access.empty())
      by_access.at(access).edit_list().emplace_back(place.path().substr(root.size() + 1));
    return true;
  });
  return by_access;
}

/// An attribute with choices lists them all, with the chosen one in brackets.
std::optional<std::string> chosen_value(const A& args) {
  const auto text = text_of(attribute_path(args));
  if (!text || !contains(*text, "[")) return text;
  return split(split(*text, "[").back(), "]").front();
}

/// The kernel may reword a value, as Y for 1; a number that it changes is a refusal.
void check_in_force(const A& args, Outcome& outcome) {
  const auto now = chosen_value(args);
  if (!now || *now == args.value.str()) return;
  const std::string finding = fmt::format("{} was set to {}, but the kernel has {}", args.key, args.value, *now);
  if (const auto number = parse_int(args.value.str()); number && parse_int(*now).value_or(*number) != *number)
    throw Error("{}", finding);
  outcome.warnings.push_back(finding);
}

Plan present(Context& context, const A& args) {
  if (chosen_value(args) == args.value.str())
    return Plan::nothing(fmt::format("SysFS attribute {} is already set.", args.key));
  return Plan::of(
      fmt::format("SysFS attribute {} set to be changed.", args.key),
      fmt::format("Updated SysFS attribute {} to {}", args.key, args.value),
      {.changes = {{args.key, args.value}}, .forecast = Dict{}, .apply = [&context, &args](Outcome& outcome) {
         write_key(context, args);
         check_in_force(args, outcome);
       }});
}

}  // namespace

void declare_sysfs(Module& module) {
  const std::string_view key_doc = "A path under /sys.";
  module.state("sysfs.present", &present, "Give an attribute of /sys its value, until the next boot.")
      .required("name", &A::key, key_doc)
      .required("value", &A::value, "Its value.")
      .inert({"config"}, "Salt saves nothing either.")
      .example("kernel/mm/transparent_hugepage/enabled:\n  sysfs.present:\n    - value: never");
  module.function("sysfs.attr", &attr, "Read an attribute, or write it.")
      .required("key", &A::key, key_doc)
      .optional("value", &A::value, "The value to write.")
      .example("salt '*' sysfs.attr block/sda/queue/rotational");
  module.function("sysfs.write", &answering<A, &write_key>, "Write an attribute.")
      .required("key", &A::key, key_doc)
      .required("value", &A::value, "The value.")
      .example("salt '*' sysfs.write block/sda/queue/scheduler none");
  module.function("sysfs.read", &read_keys, "Read attributes, or all those of a folder.")
      .required("key", &A::key, "A path under /sys, or a list of them.")
      .optional("root", &A::root, "The folder that they lie in.")
      .example("salt '*' sysfs.read class/net/eth0/statistics");
  module.function("sysfs.target", &target, "Return the real path of a key.")
      .required("key", &A::key, key_doc)
      .optional("full", &A::full, "The whole path, not only its last part.")
      .example("salt '*' sysfs.target class/net/eth0");
  module.function("sysfs.interfaces", &interfaces, "Return a folder's attributes, by whether they are read or written.")
      .required("root", &A::root, key_doc)
      .example("salt '*' sysfs.interfaces block/sda/queue");
}

}  // namespace brine::modules
