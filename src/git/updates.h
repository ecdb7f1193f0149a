#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <thread>

#include "git/mirror.h"
#include "os/events.h"

namespace brine::git {

/// Runs `work`, which writes to the cache, as the user who owns it. For that root forks, so it must have no threads.
Value as_owner_of_cache(const Settings& settings, const std::function<Value()>& work);

/// Fetches the mirrors, several at a time, and logs each failure. Gives, by the key of each one's source, True when it
/// has changed, None when it has not, and False when it failed.
Dict update_all(const Settings& settings, const std::vector<Mirror>& mirrors);

/// Does what `settings.fetching` asks, once in the life of a process.
void fetch_before_reading(const Settings& settings);

/// A master's thread that keeps each mirror within its `update_interval`, and gives back space.
class Updater {
 public:
  /// `tick` is called about every second.
  Updater(std::shared_ptr<const Settings> settings, std::function<void()> tick);
  Updater(const Updater&) = delete;
  Updater& operator=(const Updater&) = delete;
  ~Updater();

 private:
  struct Plan;
  void run();
  void advance(std::vector<Plan>& plans);

  std::shared_ptr<const Settings> settings_;
  std::function<void()> tick_;
  std::atomic<bool> stopping_ = false;
  os::Wakeup wakeup_;
  std::thread thread_;
};

}  // namespace brine::git
