#pragma once

#include "config/config.h"
#include "function/orchestrator.h"

namespace brine::runners {

/// Serves the `salt.*` states. Each request has a connection of its own, since states may run in parallel processes.
class Conductor : public Orchestrator {
 public:
  /// Throws when too many orchestrations have started each other.
  explicit Conductor(const config::Config& config);

  Replies run_job(const Job& wanted) override;
  std::vector<RunnerResult> run_runners(const std::vector<RunnerCall>& calls) override;
  Strings await_events(const Wait& wait) override;

 private:
  config::Config config_;
};

}  // namespace brine::runners
