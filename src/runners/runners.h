#pragma once

#include <functional>
#include <string_view>

#include "function/job.h"
#include "function/registry.h"
#include "messages/job.h"

/// The functions of salt-run. They reach the master as any local command does, and never run inside it.
namespace brine::runners {

const Registry& runner_catalog();

/// Takes what a runner shows before it ends, such as the events of state.event.
using Print = std::function<void(std::string_view text)>;

/// Runs a runner_job() in this process, and gives the master its result. A job without a `jid` gets one, and is made
/// known to the master first; if none is running, it runs all the same.
JobResult run_runner(const config::Config& config, Job& job, const Print& print = {});

}  // namespace brine::runners
