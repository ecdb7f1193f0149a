#include "pillar/compiler.h"

#include <utility>

#include "base/data.h"
#include "base/text.h"
#include "function/observer.h"
#include "pillar/external.h"
#include "pillar/sources.h"
#include "render/gpg.h"
#include "render/sls_files.h"

namespace brine::pillar {
namespace {

constexpr std::size_t deepest_include = 100;

Value nested_under(const std::string& key, Value data, Pos pos) {
  const Strings steps = split(key, ":");
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    Value name = *step;
    name.set_pos(pos);
    data = Dict{{name, data}};
    data.set_pos(pos);
  }
  return data;
}

/// Lets the functions that templates call see the compilation, for as long as it lasts.
class SubjectScope {
 public:
  SubjectScope(Context& context, Subject subject)
      : held_(context.cache<Subject>()), outer_(std::exchange(held_, std::move(subject))) {}
  SubjectScope(const SubjectScope&) = delete;
  SubjectScope& operator=(const SubjectScope&) = delete;
  ~SubjectScope() { held_ = std::move(outer_); }

 private:
  Subject& held_;
  Subject outer_;
};

}  // namespace

Compiler::Compiler(Context& context, std::shared_ptr<git::Reading> reading)
    : context_(context),
      reading_(std::move(reading)),
      strategy_(context.config().text("pillar_source_merging_strategy")) {}

void Compiler::show_to_templates(const Value& pillar, const Value& overrides) {
  Value visible = overrides.is_none() ? Dict() : overrides.deep_copy();
  merge(visible, pillar);
  context_.set_pillar(visible);
}

Value Compiler::compile(const Value& overrides, const Value& on_demand) {
  Value pillar = Dict();
  const SubjectScope scope(context_, {&pillar, reading_});
  // Templates and top entries see what came from outside the files, and not what other files have set.
  const bool external_first = context_.config().flag("ext_pillar_first");
  if (external_first) add_externals(pillar, overrides, on_demand);
  show_to_templates(pillar, overrides);
  add_files(pillar);
  if (!external_first) add_externals(pillar, overrides, on_demand);
  // Before the overrides, which a minion chooses: it must not have the master decrypt whatever it has found.
  decrypt(pillar);
  merge(pillar, overrides);
  return pillar;
}

/// `decrypt_pillar` lists paths, each alone or with its renderer.
void Compiler::decrypt(const Value& pillar) {
  const Value& setting = context_.config().get("decrypt_pillar");
  Dict renderers;
  for (const Value& item : to_list(setting)) {
    renderers.update(item.is_dict() ? item.as_dict() : Dict{{item.str(), nullptr}});
  }
  for (const auto& [path, renderer] : renderers) {
    try {
      if (renderer.truthy() && renderer != Value("gpg")) throw Error(renderer.pos(), "Brine decrypts only with gpg");
      // It lies inside `pillar`, which is this compiler's own.
      auto* sealed =
          const_cast<Value*>(traverse(pillar, path.str(), context_.config().text("decrypt_pillar_delimiter")));
      if (sealed) *sealed = render::decrypt_messages(context_, *sealed);
    } catch (const Error& error) {
      problems_.push_back({fmt::format("Failed to decrypt pillar key '{}'.", path), error});
    }
  }
}

void Compiler::add_files(Value& pillar, const std::string& only) {
  std::vector<render::Assignment> assignments;
  try {
    render::TopMatches matches = render::match_top(context_, render::read_pillar_top(context_));
    assignments = std::move(matches.assignments);
    // Nobody can tell whether this minion was meant, so its pillar may lack something. An observer has heard already.
    for (const Error& error : context_.services().observer ? std::vector<Error>() : matches.bad_targets) {
      problems_.push_back({"A target of the pillar top file is malformed.", error});
    }
  } catch (const Error& error) {
    problems_.push_back({"Rendering Primary Top file failed.", error});
  }
  for (const render::Assignment& assignment : assignments) {
    if (only.empty() || assignment.saltenv == only) add_assignment(pillar, assignment);
  }
}

void Compiler::add_assignment(Value& pillar, const render::Assignment& assignment) {
  for (const std::string& name :
       render::expand_sls_pattern(context_.files(), assignment.saltenv, assignment.sls.str())) {
    if (assignment.ignore_missing && !render::find_sls(context_.files(), assignment.saltenv, name)) continue;
    merge(pillar, load(assignment.saltenv, name, assignment.sls.pos(), {}));
  }
}

void Compiler::add_externals(Value& pillar, const Value& overrides, const Value& on_demand) {
  List items = context_.config().get("ext_pillar").as_list();
  const std::size_t configured = items.size();
  if (on_demand.truthy()) items.push_back(on_demand);
  for (std::size_t index = 0; index < items.size(); ++index) {
    const Value& item = items[index];
    if (!item.is_dict()) {
      problems_.push_back({"The \"ext_pillar\" option is malformed.", Error(item.pos(), "expected 'name: options'")});
      continue;
    }
    for (const auto& [name, options] : item.as_dict()) {
      try {
        show_to_templates(pillar, overrides);
        add_external(pillar, name, options, index >= configured);
      } catch (const Error& error) {
        problems_.push_back({fmt::format("Failed to load ext_pillar {}.", name), error});
      }
    }
  }
}

void Compiler::add_external(Value& pillar, const Value& name, const Value& options, bool is_on_demand) {
  if (is_on_demand && !contains(to_strings(context_.config().get("on_demand_ext_pillar")), name.str()))
    throw Error("the minion asks for it, and on_demand_ext_pillar does not list it");
  if (name == "git") return add_git(pillar, options, is_on_demand);
  if (name == "gpg" && !is_supplied_by_python(context_, name)) {
    pillar = render::decrypt_messages(context_, pillar);
  } else {
    merge(pillar, external_pillar(context_, name, options, pillar));
  }
}

void Compiler::add_git(Value& pillar, const Value& remotes, bool is_on_demand) {
  Value all = Dict();
  for (const GitTree& tree : git_trees(context_, remotes, is_on_demand)) {
    Context own = context_;
    own.set_config(context_.config().with({{"saltenv", tree.pillarenv}}));
    own.services().files = tree.files.get();
    Compiler compiler(own);
    Value data = Dict();
    compiler.add_files(data, tree.pillarenv);
    problems_.insert(problems_.end(), compiler.problems_.begin(), compiler.problems_.end());
    merge(all, data);
  }
  merge(pillar, all);
}

/// One file with all that it includes. None when it is empty or broken, or includes itself.
Value Compiler::load(const std::string& saltenv, const std::string& name, Pos wanted_at, const Dict& defaults) {
  const std::string key = fmt::format("{}:{}:{}", saltenv, name, Value(defaults));
  if (const auto [known, is_new] = loaded_.try_emplace(key); !is_new) return known->second;

  const std::size_t depth = includers_.size();
  includers_.push_back({wanted_at, fmt::format("while rendering pillar '{}:{}'", saltenv, name)});
  std::string summary = fmt::format("Rendering SLS '{}' failed.", name);
  try {
    auto source = render::find_sls(context_.files(), saltenv, name);
    if (!source) {
      summary =
          fmt::format("Specified SLS '{}' in environment '{}' is not available on the salt master.", name, saltenv);
      includers_.pop_back();
      throw Error(wanted_at, "there is no pillar SLS '{}' in '{}'", name, saltenv)
          .suggest(name, render::list_sls(context_.files(), saltenv));
    }
    if (depth > deepest_include) throw Error(wanted_at, "includes are nested more than {} deep", deepest_include);
    source->variables = Value(defaults).deep_copy().as_dict();
    const Value own = render::render_sls(context_, *source, wanted_at);
    if (own.truthy() && !own.is_dict()) throw Error(own.pos(), "SLS '{}' does not render to a dictionary", name);
    if (own.truthy()) loaded_[key] = with_includes(*source, own);
  } catch (Error& error) {
    for (auto note = includers_.rbegin(); note != includers_.rend(); ++note) error.note(note->pos, "{}", note->text);
    problems_.push_back({summary, error});
  }
  includers_.resize(depth);
  return loaded_[key];
}

Value Compiler::with_includes(const render::Template& source, Value own) {
  const Value includes = own["include"];
  if (!own.edit_dict().erase("include")) return own;
  if (!includes.is_list()) {
    throw Error(includes.pos(), "Include Declaration in SLS '{}' is not formed as a list", source.sls);
  }
  const bool includes_win = context_.config().flag("pillar_includes_override_sls");
  Value merged = Dict();
  if (includes_win) merge(merged, own);
  for (const Value& item : includes.as_list()) merge(merged, load_include(source, item));
  if (!includes_win) merge(merged, own);
  return merged;
}

/// An item is a name, or {name: {key: ..., defaults: ...}}.
Value Compiler::load_include(const render::Template& including, const Value& item) {
  if (item.is_dict() && item.as_dict().size() != 1) throw Error(item.pos(), "an include must name one SLS");
  const Value& written = item.is_dict() ? item.as_dict().begin()->key : item;
  const Value options = item.is_dict() ? item.as_dict().begin()->value : Value();
  const Dict defaults = options["defaults"].is_none() ? Dict() : options["defaults"].as_dict();

  std::string pattern = render::resolve_include(written, including);
  // Salt also looks for a relative include at the top of the roots.
  if (const std::string at_top(lstrip(written.str(), "."));
      at_top != pattern && !render::find_sls(context_.files(), including.saltenv, pattern) &&
      render::find_sls(context_.files(), including.saltenv, at_top)) {
    pattern = at_top;
  }
  Value merged = Dict();
  for (const std::string& name : render::expand_sls_pattern(context_.files(), including.saltenv, pattern)) {
    merge(merged, load(including.saltenv, name, written.pos(), defaults));
  }
  const Value& key = options["key"];
  return key.truthy() && merged.truthy() ? nested_under(key.str(), merged, key.pos()) : merged;
}

/// `target` is the caller's own; `incoming` may be used again, so it is copied.
void Compiler::merge(Value& target, const Value& incoming) const {
  if (!incoming.truthy()) return;
  const bool merge_lists = context_.config().flag("pillar_merge_lists");
  Observer* observer = context_.services().observer;
  const Value before = observer && observer->wants_decisions() ? target.deep_copy() : Value();
  if (strategy_ == "smart" || strategy_ == "recurse" || !target.truthy()) {
    merge_into(target.edit_dict(), incoming.deep_copy().as_dict(), merge_lists);
  } else {
    target.edit_dict() = merge_by_strategy(target, incoming.deep_copy(), strategy_, merge_lists).as_dict();
  }
  if (before.truthy()) observer->merged_pillar(before, target);
}

}  // namespace brine::pillar
