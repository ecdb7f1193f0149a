#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "master/recorder.h"

namespace brine::master {

/// Which minions use the private channel, and which of those are connected: here or, through a shared store, to another
/// master. Threads may share it.
class Presence {
 public:
  explicit Presence(Recorder& recorder);

  /// These never wait for the disk.
  void note_connected(const std::string& id);
  void note_gone(const std::string& id, double silent_seconds);
  /// It has proved its key in Salt's protocol, so it has gone back to that unless it is connected as well.
  void note_salt_protocol(const std::string& id);
  void forget(const std::string& id);
  /// What another master has seen.
  void learn(const std::string& id, bool uses_channel);
  void read_anew();

  bool uses_channel(const std::string& id) const;
  bool is_here(const std::string& id) const;
  std::size_t count_on_channel() const;
  std::size_t count_here() const;
  /// Those of the sorted `minions` that use the channel, and are connected to no master.
  Strings absent_among(store::Store& store, const Strings& minions) const;
  /// Of one that uses the channel: 0 while it is connected.
  std::optional<double> seconds_since_seen(const std::string& id) const;

  /// Call it every second or so. It shows the store that this master lives, and drops the connections of dead ones.
  void keep_alive();
  /// The master is stopping.
  void retire();

 private:
  struct Sighting {
    std::int64_t beats;
    double since;  // on this master's monotonic clock, so that no difference between clocks kills a master
  };

  void write(std::function<void(store::Store&)> change);
  void add_connection(store::Store& store, const std::string& id) const;
  void beat(store::Store& store);

  Recorder& recorder_;
  mutable std::mutex mutex_;
  std::unordered_map<std::string, bool> is_here_;  // of all that use the channel
  std::size_t count_here_ = 0;
  double next_beat_ = 0;
  /// A write has failed, so the store may not know who is here.
  std::atomic<bool> is_out_of_step_ = false;
  std::map<std::string, Sighting> other_masters_;  // only for the recorder's thread
};

}  // namespace brine::master
