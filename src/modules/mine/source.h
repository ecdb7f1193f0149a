#pragma once

#include <string>

#include "function/context.h"

namespace brine::modules {

/// One entry of `mine_functions`, or one call of mine.send.
struct MineSource {
  /// Takes out of the keywords those that are the mine's own.
  MineSource(const Value& name, Args given);
  /// Arguments are written as a dict of keywords, or as a list in which a dict with one key is a keyword.
  static MineSource configured(const Value& name, const Value& written);

  /// Calls the function, and gives what the mine keeps of it.
  Value entry(Context& context) const;

  Value function;
  Args args;
  Value allow_tgt;
  Value allow_tgt_type;
};

}  // namespace brine::modules
