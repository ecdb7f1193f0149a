#include "master/runner_schedule.h"

#include "base/log.h"
#include "master/runners/runners.h"
#include "os/clock.h"

namespace brine::master {
namespace {

constexpr WorkQueue::Limits limits{.threads = 16, .bytes = 1 << 20};

}  // namespace

RunnerSchedule::RunnerSchedule(config::Config config) : config_(std::move(config)), queue_("schedule", limits) {
  scheduler_.load(config_.get("schedule").as_dict(), os::unix_time());
}

void RunnerSchedule::start_due() {
  const std::lock_guard lock(mutex_);
  for (const Value& job : scheduler_.take_due(os::unix_time(), running_)) {
    if (queue_.submit({[this, job] { run(job); }})) running_.push_back(job);
  }
}

void RunnerSchedule::run(const Value& job) {
  const JobResult result = run_runner(config_, job["fun"].str(), job["arg"].as_list());
  if (!result.success)
    log::error("The scheduled runner '{}' failed{}", job["schedule"], result.threw ? ": " + result.value.str() : "");
  const std::lock_guard lock(mutex_);
  std::erase_if(running_, [&](const Value& other) { return other.same_as(job); });
}

}  // namespace brine::master
