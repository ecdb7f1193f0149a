#pragma once

#include "modules/shared/resource.h"

namespace brine::modules {

/// For the states whose dry run, as in Salt, says in its comment what will change and reports no `changes`.
inline Plan without_forecast(Plan plan) {
  for (Step& step : plan.steps) step.forecast = Dict();
  return plan;
}

/// Like plan_with_tool(), but it does not plan again: for a state that may have work on every run, and whose step
/// therefore looks at its own result.
inline Plan unless_unavailable(Context& context, const Change& presumed, const std::function<Plan()>& plan) {
  try {
    return plan();
  } catch (const Unavailable& missing) {
    return plan_with_tool(context, presumed, [missing]() -> Plan { throw Unavailable(missing); });
  }
}

}  // namespace brine::modules
