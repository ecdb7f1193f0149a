#include <algorithm>

#include "base/data.h"
#include "base/text.h"
#include "formats/yaml.h"
#include "function/observer.h"
#include "jinja/objects.h"
#include "os/files.h"
#include "os/path.h"
#include "pillar/sources.h"
#include "render/file_roots.h"
#include "render/salt_host.h"
#include "render/salt_object.h"
#include "render/sls_files.h"

/// PillarStack: a template lists YAML files, each of which sees what those before it have set.
namespace brine::pillar {
namespace {

/// A dict says under this key how it is merged, and a list in a dict that is its first item.
constexpr std::string_view marker = "__";

enum class Strategy { merge_last, merge_first, remove, overwrite };

Strategy strategy_named(const Value& name) {
  if (name == "merge-last") return Strategy::merge_last;
  if (name == "merge-first") return Strategy::merge_first;
  if (name == "remove") return Strategy::remove;
  if (name == "overwrite") return Strategy::overwrite;
  throw Error(name.pos(), "the strategy must be merge-last, merge-first, remove or overwrite, not {}", name.repr());
}

/// Takes the marker out of a container.
Strategy take_strategy(Value& data) {
  const bool is_marked_list = data.is_list() && data.truthy() && data.as_list().front().is_dict();
  const Value& holder = is_marked_list ? data.as_list().front() : data;
  if (!holder.is_dict() || !holder.as_dict().contains(marker)) return Strategy::merge_last;
  const Strategy strategy = strategy_named(holder[marker]);
  if (is_marked_list) {
    List& items = data.edit_list();
    items.erase(items.begin());
  } else {
    data.edit_dict().erase(marker);
  }
  return strategy;
}

Value without_markers(Value data) {
  take_strategy(data);
  if (data.is_dict()) {
    for (auto& entry : data.edit_dict()) entry.value = without_markers(entry.value);
  }
  return data;
}

Value merged_lists(Value stack, const List& incoming, Strategy strategy) {
  List& items = stack.edit_list();
  if (strategy == Strategy::remove) {
    std::erase_if(items, [&](const Value& item) { return std::ranges::count(incoming, item) > 0; });
  } else {
    items.insert(strategy == Strategy::merge_first ? items.begin() : items.end(), incoming.begin(), incoming.end());
  }
  return stack;
}

Value merged(Value stack, Value incoming) {
  if (stack.kind() != incoming.kind() || !(stack.is_dict() || stack.is_list())) return without_markers(incoming);
  const Strategy strategy = take_strategy(incoming);
  if (strategy == Strategy::overwrite) return without_markers(incoming);
  if (stack.is_list()) return merged_lists(std::move(stack), incoming.as_list(), strategy);
  Dict& entries = stack.edit_dict();
  for (const auto& [key, value] : incoming.as_dict()) {
    Dict::Entry* old = entries.find_entry(key);
    if (strategy == Strategy::remove) {
      entries.erase_key(key);
    } else if (old == nullptr) {
      entries.set(key, without_markers(value));
    } else if (strategy == Strategy::merge_first) {
      old->value = merged(without_markers(value), old->value);
    } else {
      old->value = merged(std::move(old->value), value);
    }
  }
  return stack;
}

Value traverse_for_template(jinja::Call& call) {
  const auto [data, key, fallback, delimiter] = call.bind({"data", "key", {"default", {}}, {"delimiter", ":"}});
  const Value* found = traverse(data, key.str(), delimiter.str());
  return found != nullptr ? *found : fallback;
}

/// One configuration file, and the files that it names.
class StackFolder {
 public:
  StackFolder(const Context& outer, const std::string& cfg)
      : folder_(os::dir_name(cfg)),
        name_(os::base_name(cfg)),
        context_(outer),
        settings_(outer.config().with({{"pillar_roots", Dict{{"base", List{folder_}}}},
                                       {"renderer", "jinja|yaml"},
                                       {"allow_undefined", true},
                                       {"jinja_env", Dict()},
                                       {"jinja_sls_env", Dict()},
                                       {"jinja_trim_blocks", false},
                                       {"jinja_lstrip_blocks", false}})),
        files_(settings_, "pillar_roots") {
    context_.set_config(settings_);
    context_.services().files = &files_;
    variables_ = {{"__opts__", outer.config().all().deep_copy()},
                  {"__salt__", render::make_salt_object(context_)},
                  {"__grains__", context_.grains()},
                  {"__stack__", Dict{{"traverse", make_object<jinja::BoundNative>("traverse", &traverse_for_template)},
                                     {"cfg_path", cfg}}},
                  {"minion_id", context_.minion_id()},
                  {"pillarenv", outer.config().get("pillarenv")}};
  }

  void add_to(Value& stack) {
    for (const Value& item : items(stack)) {
      const std::string pattern(strip(item.str()));
      if (pattern.empty()) continue;
      // The list is a template over what the minion says of itself.
      if (contains(split(pattern, "/"), "..") || !os::is_within(folder_, os::join_path(folder_, pattern)))
        throw Error(item.pos(), "'{}' climbs out of its folder", pattern);
      for (const std::string& path : os::glob_paths(os::join_path(folder_, pattern))) add_file(stack, path, item.pos());
    }
  }

 private:
  render::Template source_at(const std::string& path, const Value& stack) const {
    const std::string relative = os::normalize_path(path).substr(folder_ == "/" ? 1 : folder_.size() + 1);
    render::Template source{.path = relative, .local_path = path, .sls = relative, .variables = variables_};
    source.variables.update({{"stack", stack}, {"ymlpath", path}});
    return source;
  }

  /// A YAML list, or else a path on each line.
  List items(const Value& stack) {
    const render::Template source = source_at(os::join_path(folder_, name_), stack);
    const jinja::Output output = render::SaltHost(context_, source, false)
                                     .render(decode_text(os::read_file(source.local_path), source.local_path));
    try {
      if (const Value list = formats::parse_yaml(output.text, output.origin); list.is_list()) return list.as_list();
    } catch (const Error&) {
      // Lines that start with a glob are no YAML.
    }
    List lines;
    std::size_t offset = 0;
    for (const std::string& line : split_lines(output.text, true)) {
      if (!lstrip(line).starts_with('#')) lines.emplace_back(line).set_pos(output.origin.origin_of(offset));
      offset += line.size();
    }
    return lines;
  }

  void add_file(Value& stack, const std::string& path, Pos wanted_at) {
    const Value data = render::render_sls(context_, source_at(path, stack), wanted_at);
    if (data.truthy() && !data.is_dict()) throw Error(data.pos(), "{} does not render to a dictionary", path);
    if (!data.is_dict()) return;
    Observer* observer = context_.services().observer;
    const Value before = observer != nullptr && observer->wants_decisions() ? stack.deep_copy() : Value();
    stack = merged(std::move(stack), data.deep_copy());
    if (before.truthy()) observer->merged_pillar(before, stack);
  }

  std::string folder_;
  std::string name_;
  Context context_;
  config::Config settings_;
  render::FileRoots files_;
  Dict variables_;
};

/// For options such as `grains:os: {Debian: FILES}`.
Strings chosen_files(Context& context, const Dict& options) {
  const config::Config& config = context.config();
  const std::string pillarenv = config.flag("pillarenv") ? config.text("pillarenv") : context.saltenv();
  Strings files;
  for (const auto& [selector, choices] : options) {
    const Strings kind_and_key = split(selector.str(), ":", 1);
    const std::string& kind = kind_and_key.front();
    if (kind_and_key.size() != 2 || !contains({"pillar", "grains", "opts"}, kind) || !choices.is_dict())
      throw Error("'{}' must be pillar:KEY, grains:KEY or opts:KEY, with the files for each value under it", selector);
    const Value data = kind == "pillar" ? context.pillar() : kind == "grains" ? context.grains() : config.all();
    const Value* found = traverse(data, kind_and_key.back());
    for (const auto& [choice, paths] : choices.as_dict()) {
      if ((choice == "__env__" ? Value(pillarenv) : choice) != (found != nullptr ? *found : Value())) continue;
      for (const std::string& written : to_strings(paths)) {
        const std::string path = replace_all(written, "__env__", pillarenv);
        if (path == written || os::exists(path)) files.push_back(path);  // not every environment need have one
      }
    }
  }
  return files;
}

}  // namespace

Value read_stack(const Request& request) {
  Context& context = request.context;
  if (has_glob_characters(context.minion_id()))
    throw Error("the id {} would be a pattern in the name of a file", Value(context.minion_id()).repr());
  Value stack = Dict();
  for (const std::string& cfg :
       request.options.is_dict() ? chosen_files(context, request.options.as_dict()) : to_strings(request.options)) {
    if (!os::is_file(cfg)) throw Error("there is no file {}", cfg);
    StackFolder(context, os::normalize_path(os::join_path(os::current_directory(), cfg))).add_to(stack);
  }
  return stack;
}

}  // namespace brine::pillar
