#pragma once

#include <string_view>

#include "config/config.h"
#include "function/job.h"
#include "messages/job.h"
#include "os/memory_file.h"

/// Runners in processes of their own. Such a process is a new `salt-run`, which is handed the settings and the call,
/// and inherits no other descriptor than standard error.
namespace brine::client {

/// The only argument of such a process.
inline constexpr std::string_view handed_runner_flag = "--handed-over";

struct HandedRunner {
  config::Config config;
  /// With a `jid`, the master has recorded it and awaits its result. Without, the parent awaits that.
  Job job;

  /// In that process: reads its standard input.
  static HandedRunner receive();
  /// In that process: gives the result to a parent that awaits it.
  static void answer(const JobResult& result, const std::string& jid);
};

class RunnerProcess {
 public:
  /// One that the master awaits leads a session of its own, so that it outlives the master.
  explicit RunnerProcess(const HandedRunner& runner);

  int pid() const { return pid_; }

  struct Answer {
    Value value;
    bool success = false;
    std::string jid{};
  };
  /// Waits for the end of one that has no `jid`.
  Answer finish() const;

 private:
  os::MemoryFile output_;
  int pid_ = 0;
};

}  // namespace brine::client
