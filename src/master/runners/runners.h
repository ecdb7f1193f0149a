#pragma once

#include <functional>
#include <string_view>

#include "function/job.h"
#include "function/registry.h"

/// The functions of salt-run. They reach the master as any local command does, so they run alike in salt-run, in a
/// reactor and for a peer.
namespace brine::master {

const Registry& runner_catalog();

/// `print` takes what a runner shows before it ends, such as the events of state.event.
JobResult run_runner(const config::Config& config, std::string_view function, const List& job_arguments,
                     const std::function<void(std::string_view text)>& print = {});

}  // namespace brine::master
