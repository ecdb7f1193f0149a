#pragma once

#include <cstdint>

#include "state/call.h"

namespace brine::state {

/// A state's result in the form that Salt returns.
Value report_entry(const LowState& state, const Result& result, std::int64_t run_number, bool parallel);

// A Result as plain data, to carry it out of the process of a parallel state.
Value pack(const Result& result);
Result unpack(const Value& packed);

}  // namespace brine::state
