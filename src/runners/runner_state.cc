#include "runners/runner_state.h"

namespace brine::runners {

client::Client& master_of(Context& context) {
  std::optional<client::Client>& client = context.cache<RunnerState>().client;
  return client ? *client : client.emplace(context.config());
}

client::Patience TargetArgs::patience(const config::Config& config) const {
  const client::Patience usual = client::Patience::of(config);
  return {timeout.value_or(usual.timeout), gather_job_timeout.value_or(usual.gather)};
}

Strings TargetArgs::minions(Context& context) const { return master_of(context).match(job("")); }

}  // namespace brine::runners
