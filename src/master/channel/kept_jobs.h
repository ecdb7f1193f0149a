#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <string>

#include "master/channel/hub.h"
#include "master/channel/presence.h"

namespace brine::master {

/// Hands the jobs of `--deliver-within` to their minions: to each its oldest, and the next when that has returned. The
/// store says what is due, so a restart and another master change nothing; a minion drops a job that it has had before.
/// Threads may share it.
class KeptJobs {
 public:
  KeptJobs(Recorder& recorder, const Presence& presence, Hub& hub);

  /// Part of the transaction that records the job.
  static void keep(store::Store& store, const std::string& jid, const Strings& minions, std::int64_t deadline);
  /// Some master has kept a job.
  void note_kept();
  void note_listening(const std::string& id);
  void note_receipt(const std::string& id, const std::string& jid, bool is_taken);
  /// Its key has gone. Whoever gets the id next is another machine.
  void forget(const std::string& id);
  /// Looks for what is due, soon and on the recorder's thread. It costs nothing while no job is kept.
  void deliver_due();

  /// By job id: `until`, and the minions that have not returned it under `waiting`, `taken`, `expired`, `cancelled` or
  /// `declined`. Without a `jid`, of all jobs.
  Dict describe(const std::string& jid) const;
  /// Returns the minions that will now not get it.
  Strings cancel(const std::string& jid);

 private:
  struct Parcel {
    Strings minions;
    wire::channel::Body body;
  };
  using Parcels = std::map<std::string, Parcel>;  // by job id

  Parcels find_due(store::Store& store);

  Recorder& recorder_;
  const Presence& presence_;
  Hub& hub_;
  std::atomic<bool> may_have_due_ = true;
  std::atomic<bool> is_looking_ = false;
  std::mutex mutex_;
  std::map<std::string, std::string> sent_;  // to each minion, on its present connection
};

}  // namespace brine::master
