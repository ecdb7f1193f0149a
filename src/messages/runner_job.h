#pragma once

#include <string>
#include <string_view>

#include "messages/job.h"

/// The call of a runner is a Job whose function is "runner.NAME" or, as Salt calls those of keys, "wheel.NAME".
namespace brine {

enum class RunnerKind { runner, wheel };

/// The runner that carries out `salt -b --async`.
inline constexpr std::string_view rollout_runner = "salt.rollout";

Job runner_job(std::string_view name, List job_arguments, RunnerKind kind = RunnerKind::runner);
/// Which of the two a name such as "key.accept" is in Salt.
RunnerKind kind_of_runner(std::string_view name);
bool is_runner_job(const Job& job);
/// Such as "state.orchestrate".
std::string runner_name(const Job& job);
/// "salt/run/JID" or "salt/wheel/JID", to which its events add "/new" and "/ret".
std::string runner_tag(const Job& job);

}  // namespace brine
