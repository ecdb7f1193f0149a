#include "messages/runner_job.h"

#include "base/text.h"

namespace brine {
namespace {

constexpr std::string_view runner_prefix = "runner.";
constexpr std::string_view wheel_prefix = "wheel.";

}  // namespace

Job runner_job(std::string_view name, List job_arguments, RunnerKind kind) {
  return {.function = fmt::format("{}{}", kind == RunnerKind::wheel ? wheel_prefix : runner_prefix, name),
          .arguments = std::move(job_arguments)};
}

RunnerKind kind_of_runner(std::string_view name) {
  const bool is_wheel = contains(Strings{"file_roots", "key", "minions", "pillar_roots"}, split(name, ".").front()) ||
                        contains(Strings{"config.apply", "config.update_config", "config.values"}, name);
  return is_wheel ? RunnerKind::wheel : RunnerKind::runner;
}

bool is_runner_job(const Job& job) {
  const std::string function = job.function.str();
  return function.starts_with(runner_prefix) || function.starts_with(wheel_prefix);
}

std::string runner_name(const Job& job) { return split(job.function.str(), ".", 1).back(); }

std::string runner_tag(const Job& job) {
  return fmt::format("salt/{}/{}", job.function.str().starts_with(wheel_prefix) ? "wheel" : "run", job.jid);
}

}  // namespace brine
