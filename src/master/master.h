#pragma once

#include <memory>

#include "config/config.h"

namespace brine::master {

/// A master. Once made, it listens on its ports.
class Master {
 public:
  explicit Master(const config::Config& config);
  /// Waits for the work under way.
  ~Master();

  /// Serves until `stop` is readable. All that was acknowledged or received is then in the store.
  void run(int stop);
  /// Takes up the node groups, permissions, reactors and roots of these settings. Throws, and changes nothing, when
  /// they cannot be used. Call it between calls of run().
  void reload(const config::Config& fresh);
  /// Call it before the process ends: fails the runners that have not started, and stores what still waits.
  void wind_down();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace brine::master
