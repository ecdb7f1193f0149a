#pragma once

#include <string>

#include "config/config.h"
#include "function/sources.h"

namespace brine::minion {

std::string daemon_socket_path(const config::Config& config);

/// The way from a job's process, or from salt-call, to the daemon with the same settings. Every command answers None
/// when no daemon is running.
///
///     refresh_pillar {clean_cache}       compile the pillar here, and give it to the daemon; answers with it
///     refresh_grains {refresh_pillar}    the same for grains and then, unless it is False, for the pillar
///     running                            the jobs that are running or waiting
///     cancel {jid}                       remove a job that waits
///     schedule                           {own, pillar, next}: the two tables, and when each entry runs next
///     set_schedule {schedule}            replace the daemon's own table
///     run_scheduled {name}               start an entry now
class DaemonClient : public DaemonLink {
 public:
  DaemonClient(config::Config config, PillarSource& pillar) : config_(std::move(config)), pillar_(pillar) {}

  Value request(std::string_view command, Dict fields) override;

 private:
  Value ask(std::string_view command, Dict fields) const;
  Value renew_pillar(const Value& grains, bool bypass_cache);

  config::Config config_;
  PillarSource& pillar_;
};

}  // namespace brine::minion
