#include "pillar/external.h"

#include <algorithm>

#include "base/data.h"
#include "base/error.h"
#include "base/log.h"
#include "base/regex.h"
#include "base/text.h"
#include "formats/json.h"
#include "formats/yaml.h"
#include "function/extensions.h"
#include "function/observer.h"
#include "jinja/objects.h"
#include "match/target.h"
#include "os/files.h"
#include "os/http.h"
#include "os/path.h"
#include "os/process.h"
#include "pillar/sources.h"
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

Value read_cmd_yaml(const Request& request) {
  return formats::parse_yaml(command_output(shell_command(request.context, request.options), request.options));
}

Value read_cmd_json(const Request& request) {
  return formats::parse_json(command_output(plain_command(request.context, request.options), request.options));
}

Value read_file_tree(const Request& request) { return FileTree(request.context, request.options).read(); }

Value read_nodegroups(const Request& request) {
  const Value key = request.named({"pillar_name"}).get("pillar_name");
  Context& context = request.context;
  const Value& groups = context.config().get("nodegroups");
  const std::string id = context.minion_id();
  Strings names = groups.as_dict().key_names();
  std::erase_if(names, [&](const std::string& name) {
    return !match::Target::parse(name, "nodegroup", {.nodegroups = groups})
                .matches({id, context.grains(), request.pillar});
  });
  Value data = Dict{{key.truthy() ? key : "nodegroups", names}};
  stamp(data, request.name.pos());
  return data;
}

/// Whatever the text holds, it stays one part of the address.
std::string url_part(const std::string& text) {
  if (text == "." || text == "..") throw Error("'{}' cannot be put into an address", text);
  return os::url_quote(text);
}

/// %s is the minion's id and, with `with_grains`, <NAME> is a grain.
std::string address_for(Context& context, const std::string& written, bool with_grains) {
  static const Regex placeholder("%s|<([^<>]*)>");
  std::string url;
  std::size_t copied = 0;
  for (const RegexMatch& found : placeholder.find_all(written)) {
    if (found[0] != "%s" && !with_grains) continue;
    const Value id = context.minion_id();
    const Value* value = found[0] == "%s" ? &id : traverse(context.grains(), found[1]);
    if (value == nullptr || value->is_none() || *value == "") throw Error("the minion has no grain '{}'", found[1]);
    url += written.substr(copied, found.start - copied) + url_part(value->str());
    copied = found.end;
  }
  return url + written.substr(copied);
}

Value read_over_http(const Request& request, Value (*parse)(std::string_view, const SourceMap&)) {
  constexpr int timeout_seconds = 30;
  constexpr int largest_answer = 64 << 20;
  static const Regex login_and_query(R"((?<=//)[^/]*@|\?.*)");
  Context& context = request.context;
  const Dict options =
      request.named({"url", "with_grains", "header_dict", "auth", "username", "password", "namespace"});
  if (!options.get("url").is_string()) throw Error("it needs a `url`");
  const std::string url = address_for(context, options.get("url").as_string(), options.get("with_grains").truthy());
  const std::string shown = login_and_query.replace(url, "");

  Dict limits{{"http_request_timeout", timeout_seconds}, {"http_max_body", largest_answer}};
  for (auto& [name, limit] : limits) {
    if (const Value& own = context.config().all()[name.str()]; !own.is_none()) limit = own;
  }
  Dict arguments{{"url", url}, {"opts", limits}};
  for (const char* name : {"header_dict", "auth", "username", "password"}) {
    if (!options.get(name).is_none()) arguments.set(name, options.get(name));
  }
  const Value result = context.call("http.query", {.keywords = std::move(arguments)});
  if (result["error"].truthy()) throw Error("{}: {}", shown, result["error"]);

  const std::string text = decode_text(result["body"].as_string(), shown);
  // Only an explanation needs the text kept, and an error must not quote it.
  const auto source = context.services().observer != nullptr ? register_source(shown, text) : nullptr;
  Value data;
  try {
    data = parse(text, source ? SourceMap::identity(*source) : SourceMap());
  } catch (const Error&) {
    throw Error("the answer of {} is malformed", shown);
  }
  return options.get("namespace").truthy() ? Value(Dict{{options.get("namespace"), data}}) : data;
}

Value read_http_json(const Request& request) { return read_over_http(request, &formats::parse_json); }
Value read_http_yaml(const Request& request) { return read_over_http(request, &formats::parse_yaml); }

/// What an external pillar needs besides the trees. `brine check` does without both; `brine explain` asks a server.
enum class Needs { nothing, a_server, a_command };

struct ExternalPillar {
  std::string_view name;
  Value (*read)(const Request& request);  // null for those that the Compiler has
  Needs needs;
};

constexpr ExternalPillar external_pillars[] = {
    {"cmd_json", &read_cmd_json, Needs::a_command},
    {"cmd_yaml", &read_cmd_yaml, Needs::a_command},
    {"file_tree", &read_file_tree, Needs::nothing},
    {"git", nullptr, Needs::nothing},
    {"gpg", nullptr, Needs::nothing},
    {"http_json", &read_http_json, Needs::a_server},
    {"http_yaml", &read_http_yaml, Needs::a_server},
    {"nodegroups", &read_nodegroups, Needs::nothing},
    {"postgres", &read_postgres, Needs::a_server},
    {"sqlite3", &read_sqlite3, Needs::a_server},
    {"stack", &read_stack, Needs::nothing},
    {"vault", &read_vault, Needs::a_server},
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

Dict Request::named(const Strings& names) const {
  Dict by_name = options.is_dict() ? options.as_dict() : Dict();
  for (const Value& option : options.is_dict() ? List() : to_list(options)) {
    if (by_name.size() == names.size()) throw Error("it takes only {}", join(names, ", "));
    by_name.set(names[by_name.size()], option);
  }
  for (const std::string& given : by_name.key_names()) {
    if (!contains(names, given)) throw Error("it has no option '{}'", given).suggest(given, names);
  }
  return by_name;
}

void stamp(Value& data, Pos pos) {
  if (!data.pos()) data.set_pos(pos);
  if (data.is_list()) {
    for (Value& item : data.edit_list()) stamp(item, pos);
  } else if (data.is_dict()) {
    for (auto& entry : data.edit_dict()) stamp(entry.value, pos);
  }
}

bool is_supplied_by_python(Context& context, const Value& name) {
  Extensions* extensions = context.services().extensions;
  return !contains({"cmd_json", "cmd_yaml", "file_tree"}, name.str()) && extensions != nullptr &&
         extensions->has("pillar", name.str() + ".ext_pillar");
}

Value external_pillar(Context& context, const Value& name, const Value& options, const Value& pillar) {
  const ExternalPillar* external = is_supplied_by_python(context, name) ? nullptr : find_external(name);
  if (Observer* observer = context.services().observer; observer != nullptr && external != nullptr) {
    const bool is_free =
        external->needs == Needs::nothing || (external->needs == Needs::a_server && observer->wants_decisions());
    if (!is_free && !observer->allows_machine(name.str(), name.pos())) {
      observer->skipped(name.pos());
      return Dict();
    }
  }
  Value data =
      external != nullptr ? external->read({context, name, options, pillar}) : read_from_python(context, name, options);
  if (data.is_none()) return Dict();
  if (!data.is_dict()) throw Error("it gave a {}, not a dictionary", data.type_name());
  return data;
}

}  // namespace brine::pillar
