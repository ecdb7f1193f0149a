#pragma once

#include <string>

#include "config/config.h"
#include "function/context.h"
#include "function/daemon.h"
#include "function/sources.h"

namespace brine::minion {

std::string daemon_socket_path(const config::Config& config);

/// The way from a job's process, or from salt-call, to the daemon with the same settings. Grains and pillar are
/// renewed in this process and then handed over, so that the daemon never waits for them.
class DaemonClient : public DaemonData, public DaemonJobs, public DaemonSchedule {
 public:
  DaemonClient(config::Config config, PillarSource& pillar) : config_(std::move(config)), pillar_(pillar) {}

  /// `services`, with this client as their daemon.
  Services added_to(Services services);

  std::optional<Value> refresh_pillar(bool bypass_cache) override;
  std::optional<Value> refresh_grains(bool then_pillar) override;
  void set_environment(const Dict& variables) override;
  std::optional<Beacons> beacons() override;
  void replace_own_beacons(const Dict& entries) override;
  void refresh_beacons() override;
  List running() override;
  bool cancel(const std::string& jid) override;
  std::optional<Tables> schedule() override;
  void replace_own_schedule(const Dict& entries) override;
  bool run_scheduled(const std::string& name) override;

  /// Gives the Context the grains and pillar that the daemon has now.
  void share_data(Context& context) const;
  void report_beacon_events(List events) const;
  /// Something has been added to the backlogs of these.
  void wake_returners(const Strings& names) const;

 private:
  /// None when no daemon is running.
  Value ask(std::string_view command, Dict fields = {}) const;
  Value renew_pillar(const Value& grains, bool bypass_cache);

  config::Config config_;
  PillarSource& pillar_;
};

}  // namespace brine::minion
