#include "master/runners/workspace.h"

#include "base/data.h"
#include "modules/catalog.h"
#include "modules/grains/load.h"

namespace brine::master {
namespace {

/// A minion's functions read a minion's settings, so those lie under the master's.
config::Config as_local_minion(const config::Config& master_config) {
  return config::Config::from(config::Role::minion, {{"id", master_config.get("id")}, {"file_client", "local"}})
      .with(master_config.all().as_dict());
}

}  // namespace

Workspace::Workspace(const config::Config& master_config, Orchestrator* orchestrator)
    : files_(master_config, "file_roots"),
      pillar_(master_config, modules::catalog()),
      context_(as_local_minion(master_config), {.registry = &modules::catalog(),
                                                .files = &files_,
                                                .pillar = &pillar_,
                                                .orchestrator = orchestrator,
                                                .load_grains = &modules::load_grains}) {}

Client& master_of(Context& context) {
  std::optional<Client>& client = context.cache<RunnerState>().client;
  return client ? *client : client.emplace(context.config());
}

Patience TargetArgs::patience(const config::Config& config) const {
  const Patience usual = Patience::of(config);
  return {timeout.value_or(usual.timeout), gather_job_timeout.value_or(usual.gather)};
}

Strings TargetArgs::minions(Context& context) const {
  return to_strings(master_of(context).request("match", {{"job", job("").fields()}}));
}

}  // namespace brine::master
