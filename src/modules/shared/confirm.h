#pragma once

#include <functional>

#include "function/context.h"
#include "function/plan.h"

/// A program's exit status does not prove its effect, so a state looks again before it reports success.
namespace brine::modules {

/// Makes the last step of `plan` fail unless `plan_again` then finds nothing left to do.
Plan confirm(Context& context, Plan plan, std::function<Plan()> plan_again);

/// `state`, confirmed by planning it once more.
template <class A, Plan (*state)(Context&, const A&)>
Plan confirmed(Context& context, const A& args) {
  return confirm(context, state(context, args), [&context, &args] { return state(context, args); });
}

}  // namespace brine::modules
