#include "master/jobs/runner_schedule.h"

#include "base/log.h"
#include "messages/runner_job.h"
#include "os/clock.h"

namespace brine::master {

RunnerSchedule::RunnerSchedule(Core& core) : core_(core), queue_("schedule", {.threads = 1, .bytes = 1 << 20}) {
  scheduler_.load(core.config.get("schedule").as_dict(), os::unix_time());
}

void RunnerSchedule::start_due() {
  // One that has yet to be recorded would not count towards `maxrunning`.
  if (queue_.depth() > 0) return;
  for (const Job& entry : scheduler_.take_due(os::unix_time(), core_.runners.active())) {
    queue_.submit({[this, entry] { start(entry); }});
  }
}

void RunnerSchedule::start(const Job& entry) {
  Job job = runner_job(entry.function.str(), entry.arguments);
  job.metadata = entry.metadata;
  job.schedule = entry.schedule;
  job.returner = entry.returner;
  job.other = entry.other;
  job.user = "Schedule";
  try {
    core_.runners.submit({std::move(job)});
  } catch (const Error& error) {
    log::error("The scheduled runner '{}' did not start: {}", entry.schedule, error.message());
  }
}

}  // namespace brine::master
