#pragma once

#include "minion/jobs/job_runner.h"
#include "minion/workers.h"
#include "modules/beacons/beacon.h"

namespace brine::minion {

/// The beacons that run. Each has a process of its own, which hands its events to the daemon as a job would.
class BeaconSet {
 public:
  /// `leave_daemon` is the first thing that such a process calls.
  explicit BeaconSet(std::function<JobSetting()> leave_daemon);

  /// A beacon whose entry has not changed goes on, and is refreshed. A malformed one is logged and left out.
  void load(const Dict& entries);
  /// Has each reopen the log, take the daemon's grains and pillar, and start anew if its code has changed.
  void refresh();

  // As for Workers.
  void reap() { workers_.reap(); }
  void advance() { workers_.advance(); }
  std::optional<double> wake_time() const { return workers_.wake_time(); }

 private:
  Dict entries_;
  Workers workers_;
};

}  // namespace brine::minion
