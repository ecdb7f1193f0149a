#pragma once

#include <utility>

#include "modules/shared/resource.h"

namespace brine::modules {

/// plan_with_tool() for a state whose steps check their own result, and that is therefore not planned a second time.
inline Plan plan_once(Context& context, const Change& presumed, std::function<Plan()> plan) {
  return plan_with_tool(context, presumed, [plan = std::move(plan), is_first = true]() mutable {
    return std::exchange(is_first, false) ? plan() : Plan();
  });
}

}  // namespace brine::modules
