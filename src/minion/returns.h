#pragma once

#include "base/value.h"
#include "function/job.h"

namespace brine::minion {

/// The fields of the `_return` for a job. A result that no master would take is replaced by a message that says why.
Dict make_return(const Value& job, const JobResult& result);

/// For a job that gave no result.
Dict make_failure(const Value& job, std::string message);

}  // namespace brine::minion
