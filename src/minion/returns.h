#pragma once

#include "function/job.h"
#include "messages/job.h"
#include "messages/job_return.h"

namespace brine::minion {

/// A result that no master would take is replaced by a message that says why.
JobReturn make_return(const Job& job, const JobResult& result);

/// For a job that gave no result.
JobReturn make_failure(const Job& job, std::string message);

}  // namespace brine::minion
