#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "function/registry.h"

namespace brine::modules {

/// What the arguments of `module.run` ask for.
struct ModuleCalls {
  struct Call {
    Value label;  // "test.echo", or "test.echo:2" where one function is called twice
    Args args;

    std::string function() const;
  };

  /// `given` are the state's arguments other than `name`. A function that `registry` lacks gets no arguments.
  ModuleCalls(const Registry& registry, const Value& name, const Dict& given);

  std::vector<Call> calls;
  /// `name` is the function, and its arguments stand beside it.
  bool is_older_form = false;
  /// Arguments that reach no function, in Salt either.
  std::vector<Error> passed_over;
};

}  // namespace brine::modules
