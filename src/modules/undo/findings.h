#pragma once

#include <functional>

#include "base/value.h"

namespace brine::modules::undo {

/// What came of taking back the steps of one state.
struct Findings {
  Dict changes{};
  /// They fail the undo.
  Strings failures{};
  /// What stays as the run left it, and was never going to be taken back.
  Strings remains{};
  /// To be called before each change to the machine, in a dry run too.
  std::function<void()> before_change{};
};

}  // namespace brine::modules::undo
