#include "jinja/scope.h"

namespace brine::jinja {

const Scope::Variable* Scope::find(const Name& name) const {
  for (const Variable& variable : variables) {
    if (*variable.name == name) return &variable;
  }
  return nullptr;
}

void Scope::set(const Name& name, Value value, bool exported) {
  if (const Variable* known = find(name)) {
    variables[known - variables.data()] = {&name, std::move(value), exported};
  } else {
    variables.push_back({&name, std::move(value), exported});
  }
}

Scope& ScopePool::acquire(Scope* parent) {
  if (free_.empty()) free_.push_back(scopes_.emplace_back(std::make_unique<Scope>()).get());
  Scope& scope = *free_.back();
  free_.pop_back();
  scope.parent = parent;
  scope.frame = parent ? parent->frame : nullptr;
  scope.autoescape = parent && parent->autoescape;
  return scope;
}

void ScopePool::release(Scope& scope) {
  if (scope.kept) return;
  scope.variables.clear();
  free_.push_back(&scope);
}

void ScopePool::keep(Scope& scope) {
  for (Scope* around = &scope; around && !around->kept; around = around->parent) around->kept = true;
}

}  // namespace brine::jinja
