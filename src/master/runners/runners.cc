#include "master/runners/runners.h"

#include "master/runners/declarations.h"
#include "master/runners/workspace.h"

namespace brine::master {

const Registry& runner_catalog() {
  static const Registry registry({
      {"cache", &declare_cache_runners},
      {"event", &declare_event_runners},
      {"fileserver", &declare_fileserver_runners},
      {"jobs", &declare_jobs_runners},
      {"key", &declare_key_runners},
      {"manage", &declare_manage_runners},
      {"mine", &declare_mine_runners},
      {"pillar", &declare_pillar_runners},
      {"salt", &declare_salt_runners},
      {"state", &declare_state_runners},
      {"test", &declare_test_runners},
  });
  return registry;
}

JobResult run_runner(const config::Config& config, std::string_view function, const List& job_arguments,
                     const std::function<void(std::string_view)>& print) {
  Context context(config, {.registry = &runner_catalog()});
  context.cache<RunnerState>().print = print;
  return run_function(context, function, job_arguments);
}

}  // namespace brine::master
