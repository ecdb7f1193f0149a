#pragma once

#include "base/value.h"
#include "config/config.h"
#include "function/daemon.h"
#include "messages/job.h"
#include "minion/daemon_client.h"
#include "minion/jobs/job_processes.h"
#include "minion/jobs/spool.h"
#include "python/attachment.h"
#include "wire/minion_side.h"

namespace brine::minion {

/// What the daemon gives a job.
struct JobSetting {
  const config::Config& config;
  const Value& grains;
  const Value& pillar;
  const wire::Credentials* credentials;  // null without a master
};

/// Whether the daemon may run it itself: all of its functions are trivial.
bool is_trivial(const config::Config& config, const Job& job, python::Replacements& replacements);

/// Puts a return in the backlog of each returner that the job or the settings name, and lists those.
Strings keep_for_returners(const config::Config& config, const Job& job, const JobReturn& returned);

/// Runs a trivial job, and gives its return.
JobReturn run_in_daemon(const JobSetting& setting, const Job& job, DaemonJobs& daemon);

/// Runs a job in its own process. When it ends, the return is in the spool or with the master.
void run_in_process(const JobSetting& setting, const Job& job, const Spool& spool, StateNote& note);

/// For a process that is not a job's: does `work` with all that a job has.
bool work_with_context(const JobSetting& setting, const std::function<bool(Context&, DaemonClient&)>& work);

/// In a process of its own: hands a returner its backlog. False when it is down.
bool deliver_backlog(const JobSetting& setting, const std::string& returner);

}  // namespace brine::minion
