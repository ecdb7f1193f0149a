#include "python/tree_code.h"

#include <algorithm>

#include "base/aliasing.h"
#include "base/data.h"
#include "base/log.h"
#include "base/text.h"
#include "function/observer.h"
#include "jinja/objects.h"
#include "os/files.h"
#include "python/folders.h"
#include "python/services.h"

namespace brine::python {
namespace {

std::string module_of(std::string_view name) { return std::string(name.substr(0, name.find('.'))); }

/// Those that come with the host program.
bool is_own_renderer(std::string_view kind, std::string_view name) {
  return kind == "renderers" && contains(Strings{"py", "pydsl", "pyobjects", "mako", "stateconf"}, module_of(name));
}

/// A job, its grains and its masterless pillar each have a TreeCode, and are served by one Python.
std::shared_ptr<Session> session_of_thread(const Launch& launch) {
  thread_local std::weak_ptr<Session> own[2];
  std::weak_ptr<Session>& known = own[launch.is_fallback ? 1 : 0];
  std::shared_ptr<Session> session = known.lock();
  if (!session) known = session = std::make_shared<Session>(launch);
  return session;
}

/// A function may change the lists and dicts that it is given, and a template then sees that.
void take_changes(const Value& argument, const Value& changed) {
  if (argument.is_list() && changed.is_list()) aliased_list(argument) = changed.as_list();
  if (argument.is_dict() && changed.is_dict()) aliased_dict(argument) = changed.as_dict();
}

/// It describes a function of a module that declined to load on the machine that inspects the trees.
Value absent_function(const Strings& folders, const std::string& module) {
  Strings files;
  for (const std::string& folder : folders) files.push_back(fmt::format("{}/{}.py", folder, module));
  std::erase_if(files, [](const std::string& file) { return !os::is_file(file); });
  return Dict{{"doc", ""},          {"file", files.empty() ? "" : files.front()},
              {"line", 1},          {"positional", List()},
              {"by_name", List()},  {"defaults", Dict()},
              {"takes_rest", true}, {"takes_keywords", true},
              {"is_absent", true}};
}

/// Python is given a placeholder for each, which it may well trip over.
bool has_unknowns(const Args& args) {
  return contains(Value(List{args.positional, args.keywords}).repr(), jinja::Unknown::placeholder);
}

}  // namespace

void Origins::add(const std::string& origin, const std::string& name) {
  const std::lock_guard lock(mutex_);
  names_[origin].insert(name);
}

Dict Origins::all() const {
  const std::lock_guard lock(mutex_);
  Dict by_origin;
  for (const auto& [origin, names] : names_) by_origin.set(origin, Strings(names.begin(), names.end()));
  return by_origin;
}

TreeCode::TreeCode(Context& context, Use use)
    : current_(&context),
      use_(use),
      built_in_(context.registry()),
      registry_({}, this),
      has_fallback_(context.config().flag("python_fallback")) {
  if (!use.is_isolated) session(false);  // it starts nothing, but lets a Python that grains need stay for the job
}

TreeCode::~TreeCode() {
  for (const auto& session : {session_, fallback_session_}) {
    if (session) session->forget(*this);
  }
}

Session& TreeCode::session(bool of_fallback) {
  std::shared_ptr<Session>& session = of_fallback ? fallback_session_ : session_;
  if (session) return *session;
  const config::Config& config = current_->config();
  const Launch launch{.executable = of_fallback ? config.text("python_fallback") : config.text("python_executable"),
                      .cachedir = current_->services().observer != nullptr ? "" : config.text("cachedir"),
                      .is_fallback = of_fallback,
                      .prints = use_.prints,
                      .is_pooled = use_.is_isolated};
  session = use_.is_isolated ? std::make_shared<Session>(launch) : session_of_thread(launch);
  return *session;
}

Value TreeCode::request(Context& context, bool of_fallback, std::string_view operation, List details, Pos pos) {
  const auto restore = [outer = std::exchange(current_, &context)](TreeCode* code) { code->current_ = outer; };
  const std::unique_ptr<TreeCode, decltype(restore)> scope(this, restore);
  return session(of_fallback).request(*this, context, operation, std::move(details), pos);
}

Value TreeCode::inquire(bool of_fallback, std::string_view operation, List details) {
  if (!of_fallback || current_->services().observer == nullptr)
    return request(*current_, of_fallback, operation, std::move(details));
  // Salt takes seconds to load its modules, and would say the same for every minion of one system.
  struct Answers {
    std::recursive_mutex mutex;
    Dict by_question;
  };
  static auto& answers = *new Answers;
  const std::string question =
      Value(List{current_->config().get("python_fallback"), current_->grains()["os"], operation, details}).repr();
  const std::lock_guard lock(answers.mutex);
  if (!answers.by_question.contains(question))
    answers.by_question.set(question, request(*current_, true, operation, std::move(details)));
  return answers.by_question.get(question).deep_copy();
}

TreeCode::Kind& TreeCode::kind_named(std::string_view kind) {
  if (const auto known = kinds_.find(kind); known != kinds_.end()) return known->second;
  const config::Config& config = current_->config();
  const bool is_inspecting = current_->services().observer != nullptr;
  Strings folders = is_inspecting ? inspected_folders(config, kind) : code_folders(config, kind, reads_roots(config));
  return kinds_.emplace(kind, Kind{std::move(folders)}).first->second;
}

const Dict& TreeCode::texts_of(std::string_view kind) {
  Kind& known = kind_named(kind);
  if (!known.texts) known.texts = module_texts(known.folders);
  return *known.texts;
}

bool TreeCode::is_built_in(std::string_view kind, std::string_view name) const {
  return kind == "states" ? built_in_.find_state(name) != nullptr
                          : kind == use_.functions && built_in_.find_function(name) != nullptr;
}

bool TreeCode::should_ask_tree(std::string_view kind, std::string_view name) {
  if (is_own_renderer(kind, name) || kind == "filters" || kind == "tests") return true;
  if (kind_named(kind).folders.empty() || texts_of(kind).empty()) return false;
  const std::string module = module_of(name);
  const auto [known, is_new] = kind_named(kind).may_supply.try_emplace(module);
  if (is_new) known->second = may_supply(texts_of(kind), module);
  // The state compiler asks every module for `mod_watch`.
  return known->second || !(is_built_in(kind, name) || name.ends_with(".mod_watch"));
}

bool TreeCode::has_fallback_for(std::string_view kind) const {
  return has_fallback_ &&
         contains(Strings{"modules", "states", "renderers", "pillar", "returners", "sdb"}, std::string(kind));
}

bool TreeCode::should_ask_fallback(std::string_view kind, std::string_view name) const {
  if (!has_fallback_for(kind) || is_built_in(kind, name)) return false;
  if (!name.ends_with(".mod_watch")) return true;
  // Salt's would not know what to do with one of Brine's states.
  const std::string prefix = module_of(name) + ".";
  return std::ranges::none_of(built_in_.state_names(),
                              [&](const std::string& state) { return state.starts_with(prefix); });
}

const TreeCode::Listing& TreeCode::listing(std::string_view kind, std::string_view name, bool of_fallback) {
  const auto listings = [&]() -> auto& {
    return of_fallback ? kind_named(kind).fallback_listings : kind_named(kind).listings;
  };
  const std::string module = module_of(name);
  // A module that declined may find its program or library after a state has installed it.
  const unsigned generation = current_->machine_generation();
  const auto known = listings().find(module);
  if (known != listings().end() && (!known->second.functions.empty() || known->second.machine_generation == generation))
    return known->second;
  Listing fresh{.machine_generation = generation};
  try {
    const Value answer = inquire(of_fallback, "list", {kind, module});
    fresh.functions = answer["functions"].as_dict();
    fresh.reason = answer["reason"].str();
    fresh.has_declined = answer["has_declined"].truthy();
  } catch (const NeedsMachine& needed) {
    fresh.reason = "loading it needs " + needed.what;
    fresh.has_declined = true;
  } catch (const Error& error) {
    // Without this, a built-in function would quietly run in the place of the tree's.
    if (is_built_in(kind, name)) throw;
    fresh.reason = error.message();
  }
  return listings()[module] = std::move(fresh);
}

const PythonCallable* TreeCode::find(std::string_view kind, std::string_view name) {
  const auto& found = kind_named(kind).found;
  if (const auto known = found.find(name); known != found.end()) return known->second;
  for (const bool of_fallback : {false, true}) {
    if (!(of_fallback ? should_ask_fallback(kind, name) : should_ask_tree(kind, name))) continue;
    const Value description = listing(kind, name, of_fallback).functions.get(name);
    if (description.is_none()) continue;
    if (use_.origins != nullptr && !is_own_renderer(kind, name) && !name.ends_with(".mod_watch"))
      use_.origins->add(of_fallback ? "python_fallback" : description["file"].str(), std::string(name));
    return remember(kind, name, description, of_fallback);
  }
  const bool gives_data = kind == "modules" || kind == "pillar";
  if (current_->services().observer != nullptr && gives_data && !is_built_in(kind, name) && has_declined(kind, name))
    return remember(kind, name, absent_function(kind_named(kind).folders, module_of(name)), false);
  return nullptr;
}

const PythonCallable* TreeCode::remember(std::string_view kind, std::string_view name, Value description,
                                         bool of_fallback) {
  const PythonCallable& callable = callables_.emplace_back(*this, kind, name, std::move(description), of_fallback);
  return kind_named(kind).found[std::string(name)] = &callable;
}

bool TreeCode::has_declined(std::string_view kind, std::string_view name) {
  for (const auto* listings : {&kind_named(kind).listings, &kind_named(kind).fallback_listings}) {
    const auto known = listings->find(module_of(name));
    if (known != listings->end() && known->second.has_declined) return true;
  }
  return false;
}

Strings TreeCode::names(std::string_view kind) {
  Strings all = kind == "states" ? built_in_.state_names() : built_in_.function_names();
  for (const bool of_fallback : {false, true}) {
    if (of_fallback ? !has_fallback_for(kind) : texts_of(kind).empty()) continue;
    try {
      for (std::string& name : to_strings(inquire(of_fallback, "names", {kind}))) {
        if (!of_fallback || !name.ends_with(".mod_watch")) all.push_back(std::move(name));
      }
    } catch (const Error& error) {
      log::warning("{}", error.message());
    }
  }
  return all;
}

// Looking a name up fills caches, and nothing else.
const Function* TreeCode::find_function(std::string_view name) const {
  const PythonCallable* callable = const_cast<TreeCode*>(this)->find(use_.functions, name);
  return callable != nullptr ? &callable->function : built_in_.find_function(name);
}

const StateFunction* TreeCode::find_state(std::string_view name) const {
  const PythonCallable* callable = const_cast<TreeCode*>(this)->find("states", name);
  return callable != nullptr ? &callable->state : built_in_.find_state(name);
}

Strings TreeCode::function_names() const { return const_cast<TreeCode*>(this)->names(use_.functions); }
Strings TreeCode::state_names() const { return const_cast<TreeCode*>(this)->names("states"); }

bool TreeCode::has(std::string_view kind, const std::string& name) { return find(kind, name) != nullptr; }

Value TreeCode::call(Context& context, std::string_view kind, const std::string& name, Args args) {
  const PythonCallable* callable = find(kind, name);
  if (callable != nullptr) return invoke(context, *callable, args);
  const std::string reason = why_missing(kind, name);
  throw Error("'{}' is not available in _{}{}{}", name, kind, reason.empty() ? "" : "; ", reason);
}

Value TreeCode::invoke(Context& context, const PythonCallable& callable, const Args& args, const Dict& dunders) {
  // What a renderer makes was written in the file that it is given.
  const Value& rendered = callable.kind == "renderers" ? args.keywords.get("tmplpath") : Value();
  const Pos pos = rendered.truthy() ? position_of(rendered.str(), 1) : callable.position();
  Observer* observer = context.services().observer;
  try {
    if (observer != nullptr && (callable.is_of_fallback || callable.description["is_absent"].truthy()))
      throw NeedsMachine{callable.name};
    const Value answer = request(context, callable.is_of_fallback, "call",
                                 {callable.kind, callable.name, args.positional, args.keywords, dunders}, pos);
    const List& parts = answer.as_list();
    if (parts.at(1).is_int()) context.set_retcode(static_cast<int>(parts[1].as_int()));
    if (parts.at(2).truthy() && context.nested && callable.kind == "modules") {
      for (const auto& [place, changed] : parts[2].as_dict())
        take_changes(place.is_int() ? args.positional.at(place.as_int()) : args.keywords.get(place.str()), changed);
    }
    return parts[0];
  } catch (const NeedsMachine& needed) {
    observer->allows_machine(
        needed.what == callable.name ? needed.what : fmt::format("{}, in {},", needed.what, callable.name), pos);
  } catch (const Error&) {
    if (observer == nullptr || !has_unknowns(args)) throw;
    observer->allows_machine(callable.name + ", with values that only a real run knows,", pos);
  }
  return make_object<jinja::Unknown>();
}

std::string TreeCode::why_missing(std::string_view kind, std::string_view name) {
  for (const auto* listings : {&kind_named(kind).listings, &kind_named(kind).fallback_listings}) {
    const auto known = listings->find(module_of(name));
    if (known != listings->end() && !known->second.reason.empty()) return known->second.reason;
  }
  return "";
}

bool TreeCode::extends_jinja() {
  const auto declares = [](const Dict::Entry& file) { return contains(file.value.as_string(), "decorators.jinja"); };
  if (!extends_jinja_)
    extends_jinja_ =
        std::ranges::any_of(texts_of("modules"), declares) || std::ranges::any_of(texts_of("utils"), declares);
  return *extends_jinja_;
}

void TreeCode::reload() {
  kinds_.clear();
  extends_jinja_.reset();
  for (const auto& session : {session_, fallback_session_}) {
    if (session) session->forget_code();
  }
}

List TreeCode::grains() {
  if (texts_of("grains").empty()) return {};
  try {
    return request(*current_, false, "grains", {}).as_list();
  } catch (const Error& error) {
    log::error("The tree's own grains are missing: {}", error.report());
    return {};
  }
}

Value TreeCode::answer(Context& context, const std::string& question, const List& details) {
  const auto kind = [&] { return details.at(0) == "functions" ? std::string(use_.functions) : details.at(0).str(); };
  if (question == "folders") return kind_named(kind()).folders;
  if (question == "withheld") return withheld_files(context.config(), kind());
  if (question == "names") return names(kind());
  if (question == "data") return data_for_python(context, session(details.at(1).truthy()), details[0].str());
  if (question == "supplier") {
    const PythonCallable* callable = find(kind(), details.at(1).str());
    const bool is_trees =
        callable != nullptr && !callable->is_of_fallback && !callable->description["is_absent"].truthy();
    if (is_trees) return kind();
    return callable != nullptr || is_built_in(kind(), details[1].str()) ? Value("brine") : Value();
  }
  return serve(context, built_in_, question, details);
}

Attachment::Attachment(Context& context, Use use)
    : context_(context),
      built_in_(context.services().registry),
      outer_(context.services().extensions),
      code_(std::make_shared<TreeCode>(context, use)) {
  context.services().registry = &code_->registry();
  context.services().extensions = code_.get();
}

Attachment::~Attachment() {
  context_.services().registry = built_in_;
  context_.services().extensions = outer_;
}

List Attachment::grains() { return code_->grains(); }

const Function* Attachment::find_runner(std::string_view name) {
  const PythonCallable* callable = code_->find("runners", name);
  return callable != nullptr ? &callable->function : nullptr;
}

bool Attachment::has_declined(std::string_view kind, std::string_view name) { return code_->has_declined(kind, name); }

bool Replacements::may_replace(const config::Config& config, std::string_view function) {
  const Strings folders = code_folders(config, "modules", reads_roots(config));
  std::optional<std::string> versions = file_versions(folders);
  if (!versions || versions != versions_) by_module_.clear();
  versions_ = std::move(versions);
  const std::string module = module_of(function);
  if (const auto known = by_module_.find(module); known != by_module_.end()) return known->second;
  return by_module_[module] = may_supply(module_texts(folders), module);
}

}  // namespace brine::python
