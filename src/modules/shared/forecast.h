#pragma once

#include "modules/shared/resource.h"

namespace brine::modules {

/// For the states whose dry run, as in Salt, says in its comment what will change and reports no `changes`.
inline Plan without_forecast(Plan plan) {
  for (Step& step : plan.steps) step.forecast = Dict();
  return plan;
}

}  // namespace brine::modules
