#pragma once

#include <functional>

#include "function/context.h"

namespace brine::modules {

/// For the functions that Salt has answer True or False, so that a template which asks goes on rendering. An Error
/// from `work` is logged, and fails the job of a person who called.
bool answer(Context& context, const std::function<void()>& work);

/// The function that answers whether `work` succeeded.
template <class A, void (*work)(Context&, const A&)>
Value answering(Context& context, const A& args) {
  return answer(context, [&] { work(context, args); });
}

}  // namespace brine::modules
