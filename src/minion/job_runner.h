#pragma once

#include "base/value.h"
#include "config/config.h"
#include "function/daemon.h"
#include "messages/job.h"
#include "minion/spool.h"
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
bool is_trivial(const config::Config& config, const Job& job);

/// Runs a trivial job, and gives its return.
JobReturn run_in_daemon(const JobSetting& setting, const Job& job, DaemonJobs& daemon);

/// Runs a job in its own process. When it ends, the return is in the spool or with the master.
void run_in_process(const JobSetting& setting, const Job& job, const Spool& spool);

}  // namespace brine::minion
