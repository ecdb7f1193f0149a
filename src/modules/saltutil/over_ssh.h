#pragma once

#include <string>
#include <string_view>

#include "config/config.h"
#include "function/orchestrator.h"

namespace brine::modules {

/// With this, salt-ssh takes a job from standard input, and prints the returns as msgpack.
inline constexpr std::string_view handed_ssh_job_flag = "--brine-handed-job";

/// Has the salt-ssh beside this program run a job, so that no other program carries its code. An empty `roster` is the
/// configured kind.
Orchestrator::Replies run_over_ssh(const config::Config& config, const Orchestrator::Job& job,
                                   const std::string& roster);

}  // namespace brine::modules
