#pragma once

#include <list>

#include "master/event_bus.h"

namespace brine::master {

/// Feeds the returners of `event_return`, `master_job_cache` and `ext_job_cache`. Each has a thread, and a backlog on
/// disk for while it is down.
class EventReturners {
 public:
  EventReturners(const config::Config& config, EventBus& events);
  ~EventReturners();

  /// Gives them a moment for what waits, and puts the rest on disk for the next start.
  void wind_down();

 private:
  class Feed;

  std::list<Feed> feeds_;
};

}  // namespace brine::master
