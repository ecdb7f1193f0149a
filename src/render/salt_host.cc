#include "render/salt_host.h"

#include "base/data.h"
#include "base/log.h"
#include "base/text.h"
#include "formats/yaml_watch.h"
#include "function/extensions.h"
#include "function/nested_call.h"
#include "function/observer.h"
#include "function/registry.h"
#include "function/sources.h"
#include "jinja/objects.h"
#include "jinja/print.h"
#include "os/files.h"
#include "os/path.h"
#include "render/filters/library.h"
#include "render/salt_object.h"
#include "render/template_cache.h"

namespace brine::render {
namespace {

void set_option(jinja::Syntax& syntax, const Value& key, const Value& value) {
  using jinja::Syntax;
  static constexpr std::pair<std::string_view, std::string Syntax::*> texts[] = {
      {"block_start_string", &Syntax::block_start},
      {"block_end_string", &Syntax::block_end},
      {"variable_start_string", &Syntax::variable_start},
      {"variable_end_string", &Syntax::variable_end},
      {"comment_start_string", &Syntax::comment_start},
      {"comment_end_string", &Syntax::comment_end},
      {"line_statement_prefix", &Syntax::line_statement_prefix},
      {"line_comment_prefix", &Syntax::line_comment_prefix},
      {"newline_sequence", &Syntax::newline_sequence}};
  static constexpr std::pair<std::string_view, bool Syntax::*> flags[] = {
      {"trim_blocks", &Syntax::trim_blocks},
      {"lstrip_blocks", &Syntax::lstrip_blocks},
      {"keep_trailing_newline", &Syntax::keep_trailing_newline}};
  const std::string name = to_lower(key.str());
  for (const auto& [option, member] : texts) {
    if (option != name) continue;
    if (!value.truthy() && !name.starts_with("line_"))
      throw Error(key.pos(), "the Jinja option '{}' cannot be empty", key);
    syntax.*member = value.is_none() ? "" : value.as_string();
    return;
  }
  for (const auto& [option, member] : flags) {
    if (option != name) continue;
    syntax.*member = value.truthy();
    return;
  }
  log::warning("The Jinja option '{}' is not recognized", key);
}

jinja::Syntax syntax_for(const config::Config& config, bool is_sls) {
  jinja::Syntax syntax;
  const Value& options = is_sls ? config.get("jinja_sls_env") : config.get("jinja_env");
  if (options.is_dict()) {
    for (const auto& [key, value] : options.as_dict()) set_option(syntax, key, value);
  }
  syntax.trim_blocks |= config.flag("jinja_trim_blocks");
  syntax.lstrip_blocks |= config.flag("jinja_lstrip_blocks");
  return syntax;
}

const jinja::Library& library_for(const Context& context) {
  Extensions* extensions = context.services().extensions;
  return extensions != nullptr && extensions->extends_jinja() ? extended_library() : salt_library();
}

/// Threads share the settings and a template may change what it is given, so each job that reads them gets a copy.
Value settings_copy(Context& context) {
  struct Copy {
    Value original;
    Value own;
  };
  Copy& copy = context.cache<Copy>();
  if (!copy.original.same_as(context.config().all()))
    copy = {context.config().all(), context.config().all().deep_copy()};
  return copy.own;
}

/// A template's calls are nested ones, in its own environment, and their time is not the template's.
class TemplateCall {
 public:
  TemplateCall(Context& context, const std::string& saltenv)
      : context_(context), nested_(context), saltenv_(context.set_saltenv(saltenv)) {}
  TemplateCall(const TemplateCall&) = delete;
  TemplateCall& operator=(const TemplateCall&) = delete;
  ~TemplateCall() { context_.set_saltenv(std::move(saltenv_)); }

 private:
  Context& context_;
  NestedCall nested_;
  std::string saltenv_;
  jinja::Unmetered waiting_;
};

/// Functions take lists where Python's take any iterable. True if the value is unknown.
bool prepare_argument(Value& value) {
  if (const auto* collection = object_cast<jinja::Collection>(value)) value = collection->to_data();
  if (value.is_sequence() || value.is_dict()) jinja::check_data_size(value);
  return jinja::is_unknown(value);
}

}  // namespace

Value parse_observed_yaml(const Context& context, std::string_view text, const SourceMap& origin) {
  formats::TypingWatcher watcher;
  if (Observer* observer = context.services().observer) {
    watcher = [observer](std::string_view written, const Value& value) { observer->typed(written, value); };
  }
  return formats::parse_watched_yaml(text, origin, watcher);
}

std::string source_name(const Context& context, const Template& source) {
  if (source.local_path.empty()) return source.path.empty() ? "<string>" : source.path;
  const std::string cache = context.config().text("cachedir");
  const bool is_copy = !source.path.empty() && !cache.empty() && source.local_path.starts_with(cache);
  // What is inspected may be unpacked anywhere.
  FileSource* files = is_copy || context.services().observer != nullptr ? context.services().files : nullptr;
  if (std::string name = files != nullptr ? files->name_of(source.saltenv, source.path, source.local_path) : "";
      !name.empty())
    return name;
  return is_copy ? "salt://" + source.path : source.local_path;
}

SaltHost::SaltHost(Context& context, const Template& source, bool has_sls)
    : context_(context),
      source_(source),
      has_sls_(has_sls),
      syntax_(syntax_for(context.config(), !source.sls.empty())),
      last_folder_(os::dir_name(source.path)) {}

jinja::Output SaltHost::render(std::string bytes) {
  const bool ends_line = bytes.ends_with('\n');
  Observer* observer = context_.services().observer;
  if (observer && !source_.local_path.empty()) observer->reads_template(source_.local_path);
  jinja::Output output = jinja::render(
      parsed_template(source_name(context_, source_), std::move(bytes), syntax_, library_for(context_)), *this,
      {.strict_undefined = !context_.config().flag("allow_undefined"),
       .report_decisions = observer && observer->wants_decisions()});
  if (ends_line) output.text += '\n';  // Jinja drops it, and Salt puts it back
  return output;
}

bool SaltHost::may_ask_machine(std::string_view function, Pos pos) {
  Observer* observer = context_.services().observer;
  return !observer || observer->allows_machine(function, pos);
}

Value SaltHost::call_function(const std::string& name, Args args, Pos pos) {
  bool is_unknown = false;
  for (Value& value : args.positional) is_unknown |= prepare_argument(value);
  for (auto& entry : args.keywords) is_unknown |= prepare_argument(entry.value);
  const Signature& signature = context_.registry().find_function(name)->signature;
  if (context_.services().observer) {
    // An orchestration or a reaction is inspected without either.
    is_unknown |= name.starts_with("pillar.") && jinja::is_unknown(context_.pillar());
    is_unknown |= name.starts_with("grains.") && jinja::is_unknown(context_.grains());
  }
  if (is_unknown) return make_object<jinja::Unknown>();
  if (!signature.self_contained && !may_ask_machine(name, pos)) {
    const BoundArguments checked(signature, args);
    return make_object<jinja::Unknown>();
  }
  const TemplateCall marked(context_, source_.saltenv);
  return context_.call(name, std::move(args));
}

std::optional<jinja::Host::Loaded> SaltHost::load_path(const std::string& path) {
  const jinja::Unmetered waiting;
  const auto local_path = context_.files().fetch(source_.saltenv, path);
  if (!local_path) return std::nullopt;
  return load_file(path, *local_path);
}

jinja::Host::Loaded SaltHost::load_file(const std::string& path, const std::string& local_path) {
  if (Observer* observer = context_.services().observer) observer->reads_template(local_path);
  const std::string name = source_name(context_, {.saltenv = source_.saltenv, .path = path, .local_path = local_path});
  folders_.set(name, os::dir_name(path));
  return Loaded{parsed_template(name, os::read_file(local_path), syntax_, library_for(context_))};
}

/// A file of the machine that renders. Trees that are being inspected may lie anywhere, so for them a path in the
/// usual or the configured roots means that file of the trees.
std::optional<jinja::Host::Loaded> SaltHost::load_absolute(const std::string& path) {
  if (!context_.services().observer) {
    if (!os::is_file(path)) return std::nullopt;
    return load_file(path, path);
  }
  Strings roots = {"/srv/salt", "/srv/pillar"};
  for (const Value& setting : {context_.config().get("file_roots"), context_.config().get("pillar_roots")}) {
    for (const std::string& root : to_strings(setting[source_.saltenv])) roots.emplace_back(rstrip(root, "/"));
  }
  for (const std::string& root : roots) {
    if (path.starts_with(root + "/")) return load_path(path.substr(root.size() + 1));
  }
  if (!may_ask_machine("the import of " + path, {})) skipped({});
  return std::nullopt;
}

std::optional<jinja::Host::Loaded> SaltHost::load(const std::string& name, const Source& from) {
  std::optional<Loaded> loaded;
  if (name.starts_with("./") || name.starts_with("../")) {
    // Salt documents the folder of the importing file, but looks in that of the file that it last loaded.
    const Value* own = folders_.find(from.name);
    for (const std::string& folder : {last_folder_, own ? own->str() : os::dir_name(source_.path)}) {
      const std::string path = os::normalize_path(os::join_path(folder, name));
      if (!loaded) loaded = os::is_absolute(path) ? load_absolute(path) : load_path(path);
    }
  } else if ((loaded = load_path(os::normalize_path(lstrip(name, "/"))))) {
    last_folder_ = os::dir_name(lstrip(name, "/"));
  } else if (os::is_absolute(name) && (loaded = load_absolute(os::normalize_path(name)))) {
    last_folder_ = os::dir_name(name);
  }
  if (loaded) {
    loaded->variables = {{"tplfile", name},
                         {"tpldir", last_folder_.empty() ? "." : last_folder_},
                         {"tpldot", replace_all(last_folder_, "/", ".")}};
  }
  return loaded;
}

std::optional<Value> SaltHost::place_variable(std::string_view name) const {
  static constexpr std::pair<std::string_view, std::string_view> separators[] = {
      {"slspath", "/"}, {"sls_path", "_"}, {"slsdotpath", "."}, {"slscolonpath", ":"}, {"tpldot", "."}};
  if (name == "sls" && has_sls_) return source_.sls;
  if (name == "saltenv") return source_.saltenv;
  if (name == "tplpath") return source_.local_path;
  if (name == "tplfile") return source_.path.empty() ? os::base_name(source_.local_path) : source_.path;
  if (name == "tpldir") return contains(source_.path, "/") ? os::dir_name(source_.path) : ".";
  for (const auto& [variable, separator] : separators) {
    if (variable == name) return replace_all(os::dir_name(source_.path), "/", separator);
  }
  return std::nullopt;
}

std::optional<Value> SaltHost::global(std::string_view name) {
  if (const Value* own = source_.variables.find(name)) return *own;
  Observer* observer = context_.services().observer;
  if (observer && (name == "salt" || name == "pillar")) observer->reaches_pillar();
  if (name == "salt") return salt_.is_none() ? salt_ = make_salt_object(context_) : salt_;
  if (name == "opts") return settings_copy(context_);
  if (name != "grains" && name != "pillar") return place_variable(name);
  const jinja::Unmetered waiting;
  return name == "grains" ? context_.grains() : context_.pillar();
}

Strings SaltHost::global_names() {
  Strings names = source_.variables.key_names();
  names.insert(names.end(), {"salt", "grains", "pillar", "opts", "saltenv", "sls", "slspath", "sls_path", "slsdotpath",
                             "slscolonpath", "tplpath", "tplfile", "tpldir", "tpldot"});
  return names;
}

Strings SaltHost::template_names() { return context_.files().list_files(source_.saltenv, ""); }

void SaltHost::decided(const jinja::Decision& decision) { context_.services().observer->decided(decision); }

void SaltHost::printed_unknown(Pos pos) {
  if (Observer* observer = context_.services().observer) observer->printed_unknown(pos);
}

void SaltHost::skipped(Pos pos) {
  if (Observer* observer = context_.services().observer) observer->skipped(pos);
}

}  // namespace brine::render
