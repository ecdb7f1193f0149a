#include "modules/shared/confirm.h"

#include <utility>

#include "os/write.h"

namespace brine::modules {

Plan confirm(Context& context, Plan plan, std::function<Plan()> plan_again) {
  if (plan.steps.empty()) return plan;
  Step& last = plan.steps.back();
  last.apply = [&context, apply = std::move(last.apply), plan_again = std::move(plan_again)](Outcome& outcome) {
    if (apply) apply(outcome);
    if (outcome.result == false) return;
    context.machine_may_have_changed();
    const os::WriteAccess planning(os::WriteAccess::forbidden);
    if (const Plan rest = plan_again(); !rest.steps.empty())
      outcome.fail("The change did not take effect. " + rest.would);
  };
  return plan;
}

}  // namespace brine::modules
