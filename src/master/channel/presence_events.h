#pragma once

#include "master/core.h"

namespace brine::master {

/// Fires Salt's events `salt/presence/present` and `salt/presence/change`.
class PresenceEvents {
 public:
  /// Call it at each `loop_interval`. It does nothing unless `presence_events` is set.
  void fire(Core& core);

 private:
  Strings present_;
};

}  // namespace brine::master
