#include "minion/job_runner.h"

#include <algorithm>

#include "base/data.h"
#include "base/log.h"
#include "base/text.h"
#include "minion/daemon_client.h"
#include "minion/returns.h"
#include "minion/session.h"
#include "modules/catalog.h"
#include "modules/grains/load.h"
#include "os/clock.h"
#include "pillar/local_pillar.h"
#include "render/file_roots.h"

namespace brine::minion {
namespace {

constexpr double delivery_pause_seconds = 2;

/// Where a job's files and pillar come from. Nothing is opened until it is used.
class Sources {
 public:
  explicit Sources(const JobSetting& setting) {
    if (setting.credentials != nullptr) session_.emplace(setting.config, *setting.credentials);
    if (setting.config.text("file_client") == "local" || setting.config.text("master_type") == "disable") {
      local_files_.emplace(setting.config, config::SettingName("file_roots"));
      local_pillar_.emplace(setting.config, modules::catalog());
    } else if (!session_) {
      session_.emplace(setting.config);
    }
  }

  PillarSource& pillar() { return local_pillar_ ? *local_pillar_ : session_->pillar(); }
  MasterLink* master() { return session_ ? &session_->master() : nullptr; }

  Services services() {
    return {.registry = &modules::catalog(),
            .files = local_files_ ? &*local_files_ : &session_->files(),
            .pillar = &pillar(),
            .master = master(),
            .load_grains = &modules::load_grains};
  }

 private:
  std::optional<Session> session_;
  std::optional<render::FileRoots> local_files_;
  std::optional<pillar::LocalPillar> local_pillar_;
};

/// `minion_blackout` in the pillar or the grains stops every function but the one that can lift it.
bool is_blacked_out(const JobSetting& setting, const std::string& function) {
  const auto forbids = [&](const Value& data) {
    return data["minion_blackout"].truthy() && !contains(to_strings(data["minion_blackout_whitelist"]), function);
  };
  return function != "saltutil.refresh_pillar" && (forbids(setting.pillar) || forbids(setting.grains));
}

JobResult call(const JobSetting& setting, Context& context, const std::string& function, const Value& arguments) {
  if (!is_blacked_out(setting, function)) return run_function(context, function, arguments.as_list());
  return {
      .value = fmt::format("ERROR executing '{}': Minion in blackout mode. Set 'minion_blackout' to False in pillar or "
                           "grains to resume operations. Only saltutil.refresh_pillar allowed in blackout mode.",
                           function),
      .retcode = 1};
}

Dict run(const JobSetting& setting, const Value& job, const Services& services) {
  Context context(setting.config, services);
  context.jid = job["jid"].str();
  context.set_grains(setting.grains);
  context.set_pillar(setting.pillar);
  if (!job["fun"].is_sequence()) return make_return(job, call(setting, context, job["fun"].str(), job["arg"]));

  Dict values;
  Dict retcodes;
  Dict successes;
  std::size_t index = 0;
  for (const std::string& function : to_strings(job["fun"])) {
    const JobResult result = call(setting, context, function, job["arg"].as_list().at(index++));
    values.set(function, result.value);
    retcodes.set(function, result.retcode);
    successes.set(function, result.success);
  }
  Dict load = make_return(job, {.value = std::move(values)});
  if (load.get("retcode") == 0) load.update({{"retcode", std::move(retcodes)}, {"success", std::move(successes)}});
  return load;
}

/// With a full disk the return stays in this process until the master or the disk takes it.
void deliver(const Spool& spool, const Spool::Entry& entry, MasterLink* master) {
  while (true) {
    try {
      return spool.put(entry, true);
    } catch (const Error& error) {
      log::error("{}", error.message());
    }
    try {
      if (master != nullptr) return void(master->request("_return", entry.load));
    } catch (const Error& error) {
      log::error("{}", error.message());
    }
    os::sleep_seconds(delivery_pause_seconds);
  }
}

}  // namespace

bool is_trivial(const Value& job) {
  const Strings names = to_strings(job["fun"]);
  return std::all_of(names.begin(), names.end(), [](const std::string& name) {
    const Function* function = modules::catalog().find_function(name);
    return function != nullptr && function->signature.trivial;
  });
}

Dict run_in_daemon(const JobSetting& setting, const Value& job, DaemonJobs& daemon) {
  Sources sources(setting);
  Services services = sources.services();
  services.daemon_jobs = &daemon;
  return run(setting, job, services);
}

void run_in_process(const JobSetting& setting, const Value& job, const Spool& spool) {
  Spool::Entry entry{{}, setting.credentials != nullptr ? setting.credentials->endpoint : ""};
  std::optional<Sources> sources;
  try {
    DaemonClient daemon(setting.config, sources.emplace(setting).pillar());
    entry.load = run(setting, job, daemon.added_to(sources->services()));
  } catch (const std::exception& error) {
    entry.load = make_failure(job, "ERROR: " + describe(error));
  }
  if (job["return_job"] != false) return deliver(spool, entry, sources ? sources->master() : nullptr);
  if (entry.load.get("retcode").is_int() && entry.load.get("retcode") != 0)
    log::error("The job {} ({}) failed", job["jid"], job["fun"]);
}

}  // namespace brine::minion
