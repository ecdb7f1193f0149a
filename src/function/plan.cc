#include "function/plan.h"

#include "base/data.h"
#include "base/error.h"
#include "os/write.h"

namespace brine {

void Outcome::fail(std::string reason) {
  result = false;
  comment = std::move(reason);
}

Plan Plan::nothing(std::string comment) { return {.would = comment, .did = comment}; }

Plan Plan::of(std::string would, std::string did, Step step) {
  Plan plan{.would = std::move(would), .did = std::move(did)};
  plan.steps.push_back(std::move(step));
  return plan;
}

Outcome describe(const Plan& plan) {
  Outcome outcome{.comment = plan.would, .warnings = plan.warnings};
  if (!plan.steps.empty()) outcome.result.reset();
  for (const Step& step : plan.steps) merge_into(outcome.changes, step.forecast ? *step.forecast : step.changes);
  if (plan.rehearse) {
    const os::WriteAccess dry_run(os::WriteAccess::forbidden);
    plan.rehearse(outcome);
  }
  return outcome;
}

Outcome perform(const Plan& plan) {
  Outcome outcome{.comment = plan.did, .warnings = plan.warnings};
  for (const Step& step : plan.steps) {
    try {
      if (step.apply) step.apply(outcome);
    } catch (const std::exception& error) {
      outcome.fail(describe(error));
    }
    if (outcome.result == false) break;
    merge_into(outcome.changes, step.changes);
  }
  return outcome;
}

}  // namespace brine
