#pragma once

#include <optional>
#include <string>

#include "os/clock.h"
#include "os/write.h"

namespace brine::os {

/// The lock that keeps a second daemon out; nothing if another has it. It waits two seconds, because the threads of a
/// daemon that has just ended, or a job that it has just forked, hold the lock for a moment longer.
inline std::optional<Descriptor> take_daemon_lock(const std::string& path) {
  constexpr int tries = 40;
  constexpr double pause_seconds = 0.05;
  for (int tried = 0; tried < tries; ++tried) {
    if (auto lock = lock_file(path, false)) return lock;
    sleep_seconds(pause_seconds);
  }
  return std::nullopt;
}

}  // namespace brine::os
