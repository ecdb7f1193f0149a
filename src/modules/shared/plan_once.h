#pragma once

#include <utility>

#include "modules/shared/resource.h"

namespace brine::modules {

/// plan_with_tool() for a state that planning again cannot confirm, as when there is more to do on every run. Its steps
/// must check their own result. `plan` is not called after this has returned.
inline Plan plan_once(Context& context, const Change& presumed, std::function<Plan()> plan) {
  return plan_with_tool(context, presumed, [plan = std::move(plan), is_first = true]() mutable {
    return std::exchange(is_first, false) ? plan() : Plan();
  });
}

}  // namespace brine::modules
