#pragma once

#include <optional>

#include "function/registry.h"
#include "inspect/compilation.h"

namespace brine::inspect {

/// Tries the calls that trees and settings write down against the declarations, and reports to a compilation.
class CallChecker {
 public:
  CallChecker(Compilation& compilation, const Registry& runners) : compilation_(compilation), runners_(runners) {}

  Compilation& compilation() { return compilation_; }

  /// Without `args`, only the name is checked. `place` serves where `name` has none.
  void function(const Value& name, const std::optional<Args>& args, Pos place);
  void runner(const Value& name, const std::optional<Args>& args, Pos place);
  /// Reports each of these SLS names that the trees lack.
  void require_sls(const Value& names, const Value& saltenv, Pos place);

  /// Each SLS that a runner would run on the master.
  std::vector<render::Assignment> orchestrations;

 private:
  void check_arguments(const Signature& signature, const Args& args, Pos place);

  Compilation& compilation_;
  const Registry& runners_;
};

}  // namespace brine::inspect
