#include "inspect/managed_files.h"

#include <algorithm>

#include "base/data.h"
#include "base/text.h"
#include "function/sources.h"
#include "jinja/objects.h"
#include "modules/shared/source.h"
#include "modules/shared/tree.h"
#include "os/files.h"
#include "os/path.h"
#include "state/call.h"

namespace brine::inspect {
namespace {

/// The files of one state.
class StateFiles {
 public:
  StateFiles(Compilation& compilation, const state::LowState& state, const Signature& signature,
             const FileVisitor& visit)
      : compilation_(compilation),
        context_(compilation.context),
        state_(state),
        arguments_(state.arguments),
        signature_(signature),
        visit_(visit),
        saltenv_(arguments_.get("saltenv").truthy() ? arguments_.get("saltenv").str() : state.saltenv) {}

  void run() {
    context_.set_saltenv(saltenv_);
    // The states that add text to a file take it for a template unless they are told otherwise.
    const Parameter* engine = signature_.find("template");
    if (engine) engine_ = arguments_.contains("template") ? arguments_.get("template") : signature_.fallback(*engine);
    if (state_.full_function() == "file.recurse") {
      attempt([&] { add_folder(); });
    } else if (arguments_.get("source").truthy()) {
      attempt([&] { add_first_of(arguments_.get("source")); });
    } else if (state_.module == "cmd" && state_.function.ends_with("script")) {
      attempt([&] { add_first_of(state_.name); });
    } else if (state_.full_function() == "file.managed") {
      attempt([&] { add_inline_contents(); });
    }
    if (state_.module != "file" || !arguments_.get("sources").is_list()) return;
    for (const Value& source : arguments_.get("sources").as_list()) attempt([&] { add_first_of(source); });
  }

 private:
  template <class Work>
  void attempt(Work work) {
    Trace& trace = compilation_.state_trace;
    trace.starts_file();
    rule_ = &rules::source;
    try {
      work();
    } catch (Error& error) {
      trace.failed(error.at(state_.pos));
      if (error.pos().file != state_.pos.file) error.note(state_.pos, "for the state '{}'", state_.id);
      compilation_.report(*rule_, error, trace.is_doubtful(error));
    }
  }

  static List choices_of(const Value& source) {
    List choices = to_list(source);
    for (Value& choice : choices) {
      if (choice.is_dict() && choice.truthy()) choice = Value(choice.as_dict().begin()->key);  // address: hash
    }
    return choices;
  }

  [[noreturn]] void fail_missing(const Value& source, const List& choices) const {
    if (choices.size() > 1) throw Error(source.pos(), "none of the {} sources is in the trees", choices.size());
    const SaltUrl url = *SaltUrl::parse(choices[0].str(), saltenv_);
    throw Error(source.pos(), "the source {} is not in the environment '{}'", choices[0], url.saltenv)
        .suggest(url.path, context_.files().list_files(url.saltenv, url.path.substr(0, url.path.find('/') + 1)));
  }

  /// Any other kind of source lies on the minion or on the network, and ends the search.
  void add_first_of(const Value& source) {
    const List choices = choices_of(source);
    for (const Value& choice : choices) {
      const auto url = SaltUrl::parse(choice.str(), saltenv_);
      if (!url || holds_unknown(choice)) return;
      if (const auto path = context_.files().fetch(url->saltenv, url->path))
        return add_file(state_.name.str(), choice.str(), *path);
    }
    if (!choices.empty()) fail_missing(source, choices);
  }

  void add_folder() {
    const Value& source = arguments_.get("source");
    const List choices = choices_of(source);
    for (const Value& choice : choices) {
      const auto url = SaltUrl::parse(choice.str(), saltenv_);
      if (!url || holds_unknown(choice)) return;
      const std::string folder(strip(url->path, "/"));
      const std::string prefix = folder.empty() ? "" : folder + "/";
      Strings paths = context_.files().list_files(url->saltenv, prefix);
      std::erase_if(paths, [&](const std::string& path) { return !path.starts_with(prefix); });
      if (paths.empty() && !contains(context_.files().list_directories(url->saltenv, folder), folder)) continue;
      for (const std::string& path : paths) {
        const std::string relative = path.substr(prefix.size());
        const auto local_path = is_chosen(relative) ? context_.files().fetch(url->saltenv, path) : std::nullopt;
        if (!local_path) continue;
        attempt([&] {
          add_file(os::join_path(state_.name.str(), relative), fmt::format("salt://{}?saltenv={}", path, url->saltenv),
                   *local_path);
        });
      }
      return;
    }
    if (!choices.empty()) fail_missing(source, choices);
  }

  bool is_chosen(const std::string& relative) const {
    const Value& deepest = arguments_.get("maxdepth");
    const Strings wanted = to_strings(arguments_.get("include_pat"));
    if (deepest.is_int() && std::count(relative.begin(), relative.end(), '/') > deepest.as_int()) return false;
    return (wanted.empty() || modules::matches_any(wanted, relative)) &&
           !modules::matches_any(to_strings(arguments_.get("exclude_pat")), relative);
  }

  void add_file(const std::string& name, const std::string& url, const std::string& local_path) {
    if (!engine_.truthy()) {
      if (visit_) visit_(name, os::read_file(local_path));
      return;
    }
    rule_ = &rules::file_template;
    const std::string text =
        modules::render_source(context_, engine_.str(), {url, saltenv_}, local_path, variables(name, url));
    if (visit_) visit_(name, text);
  }

  void add_inline_contents() {
    Value contents = arguments_.get("contents");
    const Value& keys = arguments_.get("contents_pillar");
    const Value& delimiter = arguments_.get("contents_delimiter");
    for (const std::string& key : to_strings(keys)) {
      const Value* value = traverse(context_.pillar(), key, delimiter.truthy() ? delimiter.str() : ":");
      compilation_.state_trace.reaches_pillar();
      if (!value) throw Error(keys.pos(), "the pillar has no key '{}'", key);
      contents = contents.is_none() ? *value : Value(fmt::format("{}\n{}", contents, *value));
    }
    if (keys.is_none() && (!engine_.truthy() || contents.is_none())) return;  // the state's arguments say it all
    std::string text = join(to_strings(contents), "\n");
    rule_ = &rules::file_template;
    if (engine_.truthy()) text = modules::render_text(context_, engine_.str(), text, variables(state_.name.str(), ""));
    if (visit_) visit_(state_.name.str(), text);
  }

  Dict variables(const std::string& name, const std::string& url) const {
    const auto dict_argument = [&](std::string_view key) {
      return arguments_.get(key).is_dict() ? arguments_.get(key).as_dict() : Dict();
    };
    Dict all{{"name", name},
             {"source", url},
             {"user", arguments_.get("user")},
             {"group", arguments_.get("group")},
             {"mode", arguments_.get("mode")},
             {"attrs", {}}};
    if (all.get("mode").is_int()) all.set("mode", fmt::format("{:04}", all.get("mode").as_int()));
    for (const auto& [key, value] : state::arguments_for(state_, signature_).keywords) {
      if (!signature_.find(key.as_string())) all.set(key, value);
    }
    all.update(modules::template_variables(dict_argument("defaults"), dict_argument("context")));
    const auto accumulates = [&](const state::LowState& other) {
      return other.function == "accumulated" && other.arguments.get("filename") == state_.name;
    };
    const std::vector<state::LowState>& states = compilation_.graph.states;
    if (std::any_of(states.begin(), states.end(), accumulates)) all.set("accumulator", make_object<jinja::Unknown>());
    return compilation_.state_trace.unasked.empty() && compilation_.pillar_trace.unasked.empty()
               ? all
               : with_unknowns(all).as_dict();
  }

  Compilation& compilation_;
  Context& context_;
  const state::LowState& state_;
  const Dict& arguments_;
  const Signature& signature_;
  const FileVisitor& visit_;
  std::string saltenv_;
  Value engine_;
  const Rule* rule_ = &rules::source;
};

}  // namespace

void render_files(Compilation& compilation, const FileVisitor& visit) {
  for (const state::LowState& state : compilation.graph.states) {
    const StateFunction* function = compilation.context.registry().find_state(state.full_function());
    if (function && function->signature.find("source"))
      StateFiles(compilation, state, function->signature, visit).run();
  }
}

}  // namespace brine::inspect
