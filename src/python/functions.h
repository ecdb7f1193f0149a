#pragma once

#include <string>

#include "function/plan.h"
#include "function/registry.h"

namespace brine::python {

class TreeCode;

/// A function of Python's, in the shapes that the registry hands out.
struct PythonCallable {
  template <class Result>
  struct Shape : Callable<Result> {
    const PythonCallable* owner = nullptr;
  };

  /// `description` is the host's: its documentation, file, line and parameters.
  PythonCallable(TreeCode& code, std::string_view kind, std::string_view name, Value description, bool is_of_fallback);
  PythonCallable(const PythonCallable&) = delete;
  PythonCallable& operator=(const PythonCallable&) = delete;

  /// Where it is defined.
  Pos position() const;

  TreeCode& code;
  const std::string kind;
  const std::string name;
  const Value description;
  const bool is_of_fallback;
  const std::string documentation;
  Shape<Value> function;
  Shape<Plan> state;

 private:
  mutable std::optional<Pos> position_;
};

}  // namespace brine::python
