#pragma once

#include <optional>
#include <string>

#include "base/value.h"

/// What a job may ask of the minion daemon that has its settings. `salt-call` may find that none is running.
namespace brine {

/// The daemon's grains, pillar, beacons and environment. A refresh returns the new data, or nothing when no daemon is
/// running.
class DaemonData {
 public:
  struct Beacons {
    Dict own;
    Dict from_pillar;
  };

  virtual ~DaemonData() = default;

  virtual std::optional<Value> refresh_pillar(bool bypass_cache) = 0;
  virtual std::optional<Value> refresh_grains(bool then_pillar) = 0;
  /// For the jobs that start from now on. None removes a variable.
  virtual void set_environment(const Dict& variables) = 0;

  /// Nothing when no daemon is running.
  virtual std::optional<Beacons> beacons() = 0;
  virtual void replace_own_beacons(const Dict& entries) = 0;
  /// Has those whose code has changed start anew, and tries those that could not run again.
  virtual void refresh_beacons() = 0;
};

class DaemonJobs {
 public:
  virtual ~DaemonJobs() = default;

  /// Those that are running or waiting, as `saltutil.running` shows them.
  virtual List running() = 0;
  /// Removes a job that still waits for its turn. Returns whether there was one.
  virtual bool cancel(const std::string& jid) = 0;
};

class DaemonSchedule {
 public:
  struct Tables {
    Dict own;
    Dict from_pillar;
    // By the entry's name.
    Dict next_times;
    Dict histories;  // when it last ran, and why it was last skipped
  };

  virtual ~DaemonSchedule() = default;

  /// Nothing when no daemon is running.
  virtual std::optional<Tables> schedule() = 0;
  virtual void replace_own_schedule(const Dict& entries) = 0;
  /// Starts an entry now. Returns whether there was one.
  virtual bool run_scheduled(const std::string& name) = 0;
};

}  // namespace brine
