#include "function/registry.h"

#include <algorithm>
#include <map>
#include <mutex>

namespace brine {
namespace {

template <class Callables>
auto* find_in(const Callables& callables, std::string_view name) {
  for (const auto& callable : callables) {
    if (callable->signature.name == name) return callable.get();
  }
  return static_cast<decltype(callables.front().get())>(nullptr);
}

template <class Result>
Callable<Result>& add_to(std::vector<std::unique_ptr<Callable<Result>>>& callables, std::string_view name,
                         std::string_view doc) {
  Callable<Result>& added = *callables.emplace_back(std::make_unique<Callable<Result>>());
  added.signature.name = name;
  added.signature.doc = doc;
  return added;
}

template <class Result>
void add_alias(std::vector<std::unique_ptr<Callable<Result>>>& callables, std::string_view alias,
               std::string_view name) {
  const Callable<Result>* original = find_in(callables, name);
  if (!original) throw Error("'{}' must be declared before its alias '{}'", name, alias);
  callables.emplace_back(std::make_unique<Callable<Result>>(*original))->signature.name = alias;
}

Strings sorted_without_repeats(Strings names) {
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

}  // namespace

Function& Module::add_function(std::string_view name, std::string_view doc) { return add_to(functions_, name, doc); }
StateFunction& Module::add_state(std::string_view name, std::string_view doc) { return add_to(states_, name, doc); }
void Module::function_alias(std::string_view alias, std::string_view name) { add_alias(functions_, alias, name); }
void Module::state_alias(std::string_view alias, std::string_view name) { add_alias(states_, alias, name); }

struct Registry::Modules {
  struct Slot {
    std::vector<void (*)(Module&)> declarers;
    std::once_flag declared;
    Module module;
  };

  std::map<std::string_view, Slot> by_name;
};

Registry::Registry(const std::vector<Entry>& entries, const FunctionSource* fallback)
    : modules_(std::make_unique<Modules>()), fallback_(fallback) {
  for (const Entry& entry : entries) modules_->by_name[entry.module].declarers.push_back(entry.declare);
}

Registry::~Registry() = default;

const Module* Registry::find_module(std::string_view function) const {
  const auto found = modules_->by_name.find(function.substr(0, function.find('.')));
  if (found == modules_->by_name.end()) return nullptr;
  Modules::Slot& slot = found->second;
  std::call_once(slot.declared, [&slot] {
    for (const auto declare : slot.declarers) declare(slot.module);
  });
  return &slot.module;
}

const Function* Registry::find_function(std::string_view name) const {
  const Module* module = find_module(name);
  const Function* own = module ? find_in(module->functions_, name) : nullptr;
  return own || !fallback_ ? own : fallback_->find_function(name);
}

const StateFunction* Registry::find_state(std::string_view name) const {
  const Module* module = find_module(name);
  const StateFunction* own = module ? find_in(module->states_, name) : nullptr;
  return own || !fallback_ ? own : fallback_->find_state(name);
}

Strings Registry::function_names() const {
  Strings names = fallback_ ? fallback_->function_names() : Strings();
  for (const auto& [module, slot] : modules_->by_name) {
    for (const auto& function : find_module(module)->functions_) names.emplace_back(function->signature.name);
  }
  return sorted_without_repeats(std::move(names));
}

Strings Registry::state_names() const {
  Strings names = fallback_ ? fallback_->state_names() : Strings();
  for (const auto& [module, slot] : modules_->by_name) {
    for (const auto& state : find_module(module)->states_) names.emplace_back(state->signature.name);
  }
  return sorted_without_repeats(std::move(names));
}

}  // namespace brine
