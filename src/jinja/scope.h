#pragma once

#include <memory>
#include <vector>

#include "jinja/ast.h"

namespace brine::jinja {

struct Frame;

struct Scope {
  struct Variable {
    const Name* name;  // in a template that the render keeps alive
    Value value;
    bool exported;
  };

  /// In this scope alone.
  const Variable* find(const Name& name) const;
  void set(const Name& name, Value value, bool exported = true);

  Scope* parent = nullptr;
  Frame* frame = nullptr;
  bool autoescape = false;
  bool kept = false;
  std::vector<Variable> variables;
};

/// One use of a template, together with those that it extends.
struct Frame {
  Scope* root = nullptr;
  Dict defaults;                    // between the scopes and the globals
  std::vector<const Stmt*> blocks;  // those of the most derived template first
  const Template* parent = nullptr;
  Pos extended_at;
  std::size_t written_before_extends = 0;  // what a template writes after `extends` is dropped
};

/// Owns every scope of a render. Macros only point at theirs, so a macro and its scope never form a cycle.
class ScopePool {
 public:
  Scope& acquire(Scope* parent);
  /// Empties a scope for reuse, unless it is kept.
  void release(Scope& scope);
  /// Keeps a scope and those around it until the render ends.
  static void keep(Scope& scope);

 private:
  std::vector<std::unique_ptr<Scope>> scopes_;
  std::vector<Scope*> free_;
};

}  // namespace brine::jinja
