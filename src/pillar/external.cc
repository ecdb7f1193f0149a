#include "pillar/external.h"

#include <algorithm>

#include "base/data.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "formats/json.h"
#include "formats/yaml.h"
#include "function/extensions.h"
#include "function/observer.h"
#include "jinja/objects.h"
#include "match/target.h"
#include "os/files.h"
#include "os/path.h"
#include "os/process.h"
#include "python/folders.h"
#include "render/render.h"

namespace brine::pillar {
namespace {

constexpr double command_timeout_seconds = 50;
constexpr int deepest_folder = 64;

const std::string& command_line(const Value& options) {
  return (options.is_dict() ? options["command"] : options).as_string();
}

/// Salt gives cmd_yaml a shell. A minion chooses its own id, and no quoting is safe everywhere that %s may stand.
Strings shell_command(Context& context, const Value& options) {
  const std::string id = context.minion_id();
  if (contains(command_line(options), "%s") && (shell_quote(id) != id || id.starts_with('-'))) {
    throw Error(options.pos(), "the id {} cannot safely be put into a shell command", Value(id).repr());
  }
  return {"/bin/sh", "-c", replace_all(command_line(options), "%s", id)};
}

/// The id is put in after the command is split, so that whatever it holds stays one argument.
Strings plain_command(Context& context, const Value& options) {
  Strings argv = shell_split(command_line(options));
  for (std::string& word : argv) word = replace_all(word, "%s", context.minion_id());
  return argv;
}

std::string command_output(const Strings& argv, const Value& command) {
  const os::CommandResult result = os::run({.argv = argv, .timeout_seconds = command_timeout_seconds});
  if (result.timed_out) throw Error(command.pos(), "it did not end within {} seconds", command_timeout_seconds);
  if (result.status != 0) throw Error(command.pos(), "it ended with status {}: {}", result.status, strip(result.err));
  return decode_text(result.out, "its output");
}

/// Folders become dicts, and files their contents.
class FileTree {
 public:
  FileTree(Context& context, const Value& options) : context_(context), options_(options) {
    const Strings known = {"root_dir", "follow_dir_links", "keep_newline", "template", "render_default", "debug"};
    for (const auto& [name, value] : options.as_dict()) {
      if (!contains(known, name.str())) throw Error(name.pos(), "file_tree has no option '{}'", name);
    }
    if (!options["root_dir"].is_string()) throw Error(options.pos(), "file_tree needs a root_dir");
  }

  Value read() {
    Dict data;
    for (const std::string& root : roots()) {
      if (!os::is_directory(root)) throw Error(options_["root_dir"].pos(), "{} is not a folder", root);
      const std::string groups = os::join_path(root, "nodegroups");
      for (const std::string& group : os::list_directory(groups)) {
        if (is_member(group)) merge_into(data, read_folder(os::join_path(groups, group), "", 0));
      }
      if (contains(os::list_directory(root + "/hosts"), context_.minion_id())) {
        merge_into(data, read_folder(root + "/hosts/" + context_.minion_id(), "", 0));
      }
    }
    return data;
  }

 private:
  /// A relative root_dir lies under each pillar root of the chosen environment.
  Strings roots() const {
    const std::string& folder = options_["root_dir"].as_string();
    if (os::is_absolute(folder)) return {folder};
    const std::string pillarenv = context_.config().text("pillarenv");
    Strings found = to_strings(context_.config().get("pillar_roots")[pillarenv.empty() ? "base" : pillarenv]);
    for (std::string& root : found) root = os::join_path(root, folder);
    std::erase_if(found, [](const std::string& root) { return !os::is_directory(root); });
    return found;
  }

  bool is_member(const std::string& group) const {
    const Value& groups = context_.config().get("nodegroups");
    return groups.as_dict().contains(group) &&
           match::Target::parse(group, "nodegroup", {.nodegroups = groups})
               .matches({context_.minion_id(), context_.grains(), context_.pillar()});
  }

  Dict read_folder(const std::string& folder, const std::string& prefix, int depth) const {
    if (depth > deepest_folder) throw Error("{} lies more than {} folders deep", folder, deepest_folder);
    Dict data;
    for (const std::string& name : os::list_directory(folder)) {
      const std::string path = os::join_path(folder, name);
      if (os::is_file(path)) {
        data.set(name, read_leaf(path, prefix + name));
      } else if (os::is_directory(path)) {
        const bool enter = options_["follow_dir_links"].truthy() || !os::link_status(path).value().is_symlink();
        data.set(name, enter ? read_folder(path, prefix + name + "/", depth + 1) : Dict());
      }
    }
    return data;
  }

  Value read_leaf(const std::string& path, const std::string& relative) const {
    std::string content = os::read_file(path);
    if (content.ends_with('\n') && !keeps_newline(relative)) content.pop_back();
    if (!options_["template"].truthy()) return Value::text_or_bytes(std::move(content));
    const Value& pipeline = options_["render_default"];
    return render::render_pipeline(context_, {.text = std::move(content)}, pipeline.truthy() ? pipeline.str() : "");
  }

  bool keeps_newline(const std::string& relative) const {
    const Value& keep = options_["keep_newline"];
    if (keep.is_bool()) return keep.truthy();
    const Strings patterns = to_strings(keep);
    return std::any_of(patterns.begin(), patterns.end(), [&](const auto& glob) { return glob_match(glob, relative); });
  }

  Context& context_;
  const Value& options_;
};

Value read_cmd_yaml(Context& context, const Value& options) {
  return formats::parse_yaml(command_output(shell_command(context, options), options));
}

Value read_cmd_json(Context& context, const Value& options) {
  return formats::parse_json(command_output(plain_command(context, options), options));
}

Value read_file_tree(Context& context, const Value& options) { return FileTree(context, options).read(); }

struct ExternalPillar {
  std::string_view name;
  Value (*read)(Context& context, const Value& options);
  bool runs_commands;
};

constexpr ExternalPillar external_pillars[] = {
    {"cmd_json", &read_cmd_json, true},
    {"cmd_yaml", &read_cmd_yaml, true},
    {"file_tree", &read_file_tree, false},
};

const ExternalPillar* find_external(const Value& name) {
  const auto* found =
      std::ranges::find_if(external_pillars, [&](const ExternalPillar& external) { return name == external.name; });
  return found == std::end(external_pillars) ? nullptr : found;
}

Error unknown_external(const Value& name, const std::string& reason) {
  if (!reason.empty()) return Error(name.pos(), "The external pillar '{}' is not available; {}", name, reason);
  Strings known;
  for (const ExternalPillar& external : external_pillars) known.emplace_back(external.name);
  return Error(
      name.pos(),
      "Brine does not support the external pillar '{}'; it has {}, and those that saltutil.sync_pillar has copied",
      name, join(known, ", "));
}

/// The options are its keywords, its further arguments, or its one further argument.
Value read_from_python(Context& context, const Value& name, const Value& options) {
  Extensions* extensions = context.services().extensions;
  const std::string function = name.str() + ".ext_pillar";
  if (extensions == nullptr || !extensions->has("pillar", function))
    throw unknown_external(name, extensions != nullptr ? extensions->why_missing("pillar", function) : "");
  Args args{{context.minion_id(), context.pillar()}};
  if (options.is_dict()) {
    args.keywords = options.as_dict();
  } else {
    for (const Value& option : options.is_list() ? options.as_list() : List{options}) args.positional.push_back(option);
  }
  Value data = extensions->call(context, "pillar", function, std::move(args));
  if (!jinja::is_unknown(data)) return data;
  context.services().observer->skipped(name.pos());
  return {};
}

}  // namespace

void report_unsupported_externals(const config::Config& config) {
  if (!config.flag("ext_pillar") || config.flag("python_fallback")) return;
  const Dict own = python::module_texts(python::code_folders(config, "pillar", python::reads_roots(config)));
  for (const Value& item : config.get("ext_pillar").as_list()) {
    for (const auto& [name, options] : item.is_dict() ? item.as_dict() : Dict{{item.str(), nullptr}}) {
      if (find_external(name) == nullptr && !python::may_supply(own, name.str()))
        log::error("{}. Every pillar will have an error until it is taken out of ext_pillar",
                   describe(unknown_external(name, "")));
    }
  }
}

Value external_pillar(Context& context, const Value& name, const Value& options) {
  const ExternalPillar* external = find_external(name);
  Observer* observer = context.services().observer;
  if (observer && external != nullptr && external->runs_commands && !observer->allows_machine(name.str(), name.pos())) {
    observer->skipped(name.pos());
    return Dict();
  }
  Value data = external != nullptr ? external->read(context, options) : read_from_python(context, name, options);
  if (data.is_none()) return Dict();
  if (!data.is_dict()) throw Error(options.pos(), "it gave a {}, not a dictionary", data.type_name());
  return data;
}

}  // namespace brine::pillar
