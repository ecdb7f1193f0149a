#include "base/data.h"
#include "base/text.h"
#include "os/files.h"
#include "os/path.h"
#include "os/write.h"
#include "runners/declarations.h"

/// The wheel functions that read and write the files under `file_roots` and `pillar_roots`.
namespace brine::runners {
namespace {

enum class Roots { files, pillar };

struct RootArgs {
  std::string path;
  std::string saltenv = "base";
  std::string data;
  std::int64_t index = 0;
};

const Value& environments(Context& context, Roots roots) {
  return roots == Roots::files ? context.config().get("file_roots") : context.config().get("pillar_roots");
}

/// The path with every link resolved. Nothing when it leads out of the root.
std::optional<std::string> resolve_within(const std::string& root, const std::string& path) {
  if (os::is_absolute(path) || contains(split(path, "/"), "..")) return std::nullopt;
  const std::string real_root = os::real_path(root);
  std::string real = os::real_path(os::join_path(real_root, path));
  return real != real_root && os::is_within(real_root, real) ? std::optional(std::move(real)) : std::nullopt;
}

/// Each root's file of that name, under the path that the settings give it.
Dict contents(Context& context, Roots roots, const RootArgs& a) {
  Dict found;
  for (const std::string& root : to_strings(environments(context, roots)[a.saltenv])) {
    const auto real = resolve_within(root, a.path);
    if (!real || !os::is_file(*real)) continue;
    const os::Descriptor file = os::Place::without_links(*real).open_file();
    found.set(os::join_path(root, a.path), Value::text_or_bytes(os::read_all(file.get(), a.path)));
  }
  return found;
}

template <Roots roots>
Value find(Context& context, const RootArgs& a) {
  List found;
  for (const auto& [path, content] : contents(context, roots, a))
    found.emplace_back(Dict{{path, content.is_string() ? "txt" : "bin"}});
  return found;
}

template <Roots roots>
Value read(Context& context, const RootArgs& a) {
  List found;
  for (const auto& [path, content] : contents(context, roots, a)) {
    if (content.is_string()) found.emplace_back(Dict{{path, content}});
  }
  return found;
}

template <Roots roots>
Value write(Context& context, const RootArgs& a) {
  const Strings folders = to_strings(environments(context, roots)[a.saltenv]);
  if (folders.empty()) throw Error("Named environment {} is not present", a.saltenv);
  if (a.index < 0 || a.index >= std::ssize(folders))
    throw Error("Specified index {} in environment {} is not present", a.index, a.saltenv);
  const auto real = resolve_within(folders[a.index], a.path);
  if (!real) throw Error("Invalid path: {} is not inside the environment {}", a.path, a.saltenv);
  os::write_file(os::make_directories_without_links(os::dir_name(*real)).child(os::base_name(*real)), a.data);
  return "Wrote data to file " + os::join_path(folders[a.index], a.path);
}

/// A folder is a dict, and anything else is "f".
Dict tree_of(const os::Place& folder) {
  Dict tree;
  folder.for_each_child([&](const os::Place& child) {
    const auto status = child.status();
    tree.set(Value::text_or_bytes(child.name()), status && status->is_directory() ? Value(tree_of(child)) : "f");
  });
  return tree;
}

template <Roots roots>
Value list_environment(Context& context, const RootArgs& a) {
  Dict trees;
  for (const std::string& root : to_strings(environments(context, roots)[a.saltenv]))
    trees.set(root, tree_of(os::real_path(root)));
  return trees;
}

template <Roots roots>
Value list_all(Context& context, const NoArgs& /*a*/) {
  Dict all;
  for (const std::string& name : environments(context, roots).as_dict().key_names())
    all.set(name, List{list_environment<roots>(context, {.saltenv = name})});
  return all;
}

struct FunctionNames {
  std::string_view find, read, write, list_env, list_roots;
};

template <Roots roots>
void declare(Module& module, const FunctionNames& names) {
  constexpr std::string_view path_doc = "A path inside the environment.";
  constexpr std::string_view saltenv_doc = "The environment.";
  module.function(names.find, &find<roots>, "Say which roots have a file, and whether it is text.")
      .required("path", &RootArgs::path, path_doc)
      .optional("saltenv", &RootArgs::saltenv, saltenv_doc);
  module.function(names.read, &read<roots>, "Return a file's text, from each root that has it.")
      .required("path", &RootArgs::path, path_doc)
      .optional("saltenv", &RootArgs::saltenv, saltenv_doc);
  module.function(names.write, &write<roots>, "Write a file into a root.")
      .required("data", &RootArgs::data, "Its text.")
      .required("path", &RootArgs::path, path_doc)
      .optional("saltenv", &RootArgs::saltenv, saltenv_doc)
      .optional("index", &RootArgs::index, "Which of the environment's roots, from 0.");
  module.function(names.list_env, &list_environment<roots>, "List the files of an environment, as a tree.")
      .optional("saltenv", &RootArgs::saltenv, saltenv_doc);
  module.function(names.list_roots, &list_all<roots>, "List the files of every environment.");
}

}  // namespace

void declare_file_roots_runners(Module& module) {
  declare<Roots::files>(module, {"file_roots.find", "file_roots.read", "file_roots.write", "file_roots.list_env",
                                 "file_roots.list_roots"});
}

void declare_pillar_roots_runners(Module& module) {
  declare<Roots::pillar>(module, {"pillar_roots.find", "pillar_roots.read", "pillar_roots.write",
                                  "pillar_roots.list_env", "pillar_roots.list_roots"});
}

}  // namespace brine::runners
