#pragma once

#include "base/value.h"

namespace brine {

/// One action of a reactor's file, such as "local.state.apply: [tgt: web1, args: [mods: nginx]]".
struct Reaction {
  /// Throws for a malformed one, and for an option that Brine lacks.
  static Reaction parse(const Value& name, const Value& written);

  bool is_runner = false;  // or a wheel function; otherwise a job for minions
  std::string function;
  Args args;
  Dict options;  // of a job: tgt, tgt_type, delimiter, metadata and timeout
};

}  // namespace brine
