#pragma once

#include <memory>
#include <mutex>

#include "base/error.h"
#include "config/config.h"
#include "master/channel/kept_jobs.h"
#include "master/event_bus.h"
#include "master/historian.h"
#include "master/jobs/runner_jobs.h"
#include "master/keys/roster.h"
#include "master/metrics.h"
#include "master/ports/publisher.h"
#include "master/recorder.h"
#include "store/keys.h"

namespace brine::master {

/// What every part of a running master shares. Each member may be used from any thread.
struct Core {
  explicit Core(config::Config settings);
  Core(const Core&) = delete;
  Core& operator=(const Core&) = delete;
  ~Core();

  /// The settings from which to read who may do what, and the node groups. They are `config` until they are replaced.
  config::Config permissions() const;
  /// Takes effect with the next request, also for those who are logged in. Throws, and changes nothing, when the new
  /// settings are malformed.
  void replace_permissions(config::Config settings);

  const config::Config config;
  Metrics metrics;
  const wire::MasterIdentity identity;
  const std::unique_ptr<store::Keys> keys;
  Recorder recorder;
  Historian historian{config, recorder};
  EventBus events;
  Publisher publisher;
  Hub channel;
  Presence presence{recorder};
  KeptJobs kept{recorder, presence, channel};
  Roster roster;
  RunnerJobs runners{config, recorder, events};

 private:
  mutable std::mutex permissions_mutex_;
  config::Config permissions_ = config;
};

/// Logs a warning about something that others can cause at will, at most a few times a second.
void warn_sparingly(std::string_view message);

}  // namespace brine::master
