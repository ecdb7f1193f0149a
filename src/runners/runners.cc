#include "runners/runners.h"

#include "base/log.h"
#include "base/text.h"
#include "messages/runner_job.h"
#include "modules/config/sdb.h"
#include "os/clock.h"
#include "python/attachment.h"
#include "runners/declarations.h"
#include "runners/runner_state.h"
#include "wire/names.h"

namespace brine::runners {
namespace {

/// How long a result that nobody else will see waits for a master that is restarting.
constexpr double restart_patience_seconds = 60;
constexpr double retry_seconds = 0.5;

/// Gives the job its id. For as long as the connection stays open, the master counts the job as running.
std::optional<client::Client> announce(const config::Config& config, Job& job) {
  // Reading the job cache must not fill it.
  if (runner_name(job).starts_with("jobs.")) return std::nullopt;
  try {
    client::Client master(config);
    const Value recorded = master.request("begin_runner", {{"job", job.to_load()}});
    if (recorded.is_none()) return std::nullopt;
    job = Job::from_load(recorded);
    return master;
  } catch (const client::MasterUnreachable& error) {
    log::debug("{}", error.message());
  } catch (const Error& error) {
    log::warning("This call is not kept in the job cache: {}", error.message());
  }
  return std::nullopt;
}

/// The job cache and the event bus have more readers than such a function has callers.
bool returns_secrets(const Job& job) {
  return contains(Strings{"config.values", "file_roots.read", "key.gen", "key.gen_accept", "pillar_roots.read"},
                  runner_name(job));
}

void report(const config::Config& config, const Job& job, const JobResult& result, double patience_seconds) {
  const Value kept =
      result.success && returns_secrets(job) ? Value("Only the caller was given the result") : result.value;
  const Dict fields{{"job", job.to_load()}, {"return", kept}, {"success", result.success}};
  for (const double deadline = os::monotonic_time() + patience_seconds;; os::sleep_seconds(retry_seconds)) {
    try {
      client::Client(config).request("end_runner", fields);
      return;
    } catch (const Error& error) {
      const bool may_pass = dynamic_cast<const client::MasterUnreachable*>(&error) != nullptr;
      if (may_pass && os::monotonic_time() < deadline) continue;
      return log::warning("The result of job {} is not kept: {}", job.jid, error.message());
    }
  }
}

}  // namespace

const Registry& runner_catalog() {
  static const Registry registry({
      {"cache", &declare_cache_runners},
      {"config", &declare_config_runners},
      {"doc", &declare_doc_runners},
      {"event", &declare_event_runners},
      {"file_roots", &declare_file_roots_runners},
      {"fileserver", &declare_fileserver_runners},
      {"git_pillar", &declare_git_pillar_runners},
      {"jobs", &declare_jobs_runners},
      {"key", &declare_key_runners},
      {"key", &declare_wheel_key_runners},
      {"manage", &declare_manage_runners},
      {"match", &declare_match_runners},
      {"mine", &declare_mine_runners},
      {"minions", &declare_minions_runners},
      {"pillar", &declare_pillar_runners},
      {"pillar_roots", &declare_pillar_roots_runners},
      {"salt", &declare_salt_runners},
      {"salt", &declare_rollout_runner},
      {"saltutil", &declare_saltutil_runners},
      {"sdb", &modules::declare_sdb},
      {"state", &declare_state_runners},
      {"state", &declare_steering_runners},
      {"survey", &declare_survey_runners},
      {"test", &declare_test_runners},
  });
  return registry;
}

JobResult run_runner(const config::Config& config, Job& job, const Print& print) {
  const bool started_by_master = !job.jid.empty();
  const auto presence = started_by_master ? std::nullopt : announce(config, job);
  if (job.jid.empty()) job.jid = wire::make_jid();

  Context context(config, {.registry = &runner_catalog()});
  context.jid = job.jid;
  context.cache<RunnerState>().started_by_master = started_by_master;
  context.cache<RunnerState>().print = print;
  // Where there is nobody to print for, standard output carries the answer.
  const python::Attachment own_code(context, {.functions = "runners", .prints = print != nullptr});
  JobResult result = run_function(context, runner_name(job), job.arguments);
  if (started_by_master || presence) report(config, job, result, started_by_master ? restart_patience_seconds : 0);
  return result;
}

}  // namespace brine::runners
