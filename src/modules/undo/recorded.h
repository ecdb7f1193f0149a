#pragma once

#include <functional>
#include <optional>

#include "function/context.h"

namespace brine::modules::undo {

/// Throws when a run could not be held to `confirm_within`.
void check_confirmable(Context& context, double seconds);

/// Calls `run`, which returns the report of a state run, so that the run can be undone. With `confirm_within`, it is
/// undone at once unless a new connection to the master succeeds in so many seconds, and the report then says so.
Value run_recorded(Context& context, std::optional<double> confirm_within, const std::function<Value()>& run);

}  // namespace brine::modules::undo
