#pragma once

#include <atomic>
#include <cstdint>

namespace brine::master {

/// What the master has done since it started.
struct Metrics {
  using Counter = std::atomic<std::uint64_t>;

  Counter jobs = 0;
  Counter returns = 0;
  Counter sign_ins = 0;
  Counter pillar_renders = 0;
  Counter pillar_microseconds = 0;
  Counter pillar_timeouts = 0;
  Counter refused_frames = 0;    // failed a check of the protocol
  Counter refused_sign_ins = 0;  // pending, rejected or denied
  Counter refused_commands = 0;  // a known minion or a local user asked for what it may not have
  Counter dropped_requests = 0;  // a queue was full
};

}  // namespace brine::master
