#pragma once

#include "master/core.h"
#include "master/work_queue.h"
#include "modules/schedule/scheduler.h"

namespace brine::master {

/// The master's own `schedule`, whose functions are runners.
class RunnerSchedule {
 public:
  explicit RunnerSchedule(Core& core);

  /// Call it every second or so. It does not wait for the store.
  void start_due();

 private:
  void start(const Job& entry);

  Core& core_;
  modules::Scheduler scheduler_;
  WorkQueue queue_;
};

}  // namespace brine::master
