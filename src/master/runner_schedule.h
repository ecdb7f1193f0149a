#pragma once

#include <mutex>

#include "config/config.h"
#include "master/work_queue.h"
#include "modules/schedule/scheduler.h"

namespace brine::master {

/// The master's own `schedule`, whose functions are runners.
class RunnerSchedule {
 public:
  explicit RunnerSchedule(config::Config config);

  /// Call it every second or so.
  void start_due();

 private:
  void run(const Value& job);

  const config::Config config_;
  modules::Scheduler scheduler_;
  std::mutex mutex_;
  List running_;
  WorkQueue queue_;
};

}  // namespace brine::master
