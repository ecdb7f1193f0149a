#pragma once

#include <string>
#include <vector>

#include "base/value.h"
#include "function/registry.h"
#include "state/high_state.h"

namespace brine::state {

/// One call of one state function: Salt's "low chunk".
struct LowState {
  Value id;
  Value name;
  std::string module;
  std::string function;
  Pos pos;  // of "module.function"
  std::string sls;
  std::string saltenv;
  Strings included_from;
  /// All that was written apart from `name` and `names`, requisites and `order` among it.
  Dict arguments;
  int place_in_names = 0;  // from 1; 0 without `names`

  std::string full_function() const { return module + "." + function; }
  /// The key of its result: "module_|-id_|-name_|-function".
  std::string tag() const;
  /// As `state.show_lowstate` prints it.
  Value to_value() const;
};

/// One LowState for each declaration and each of its `names`, in the order of `high`. Where a module has no
/// `mod_watch`, `watch` becomes `require`. What is malformed is added to `high.errors`.
std::vector<LowState> flatten(HighState& high, const Registry& registry);

}  // namespace brine::state
