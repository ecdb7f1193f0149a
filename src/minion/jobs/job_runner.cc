#include "minion/jobs/job_runner.h"

#include <unistd.h>

#include <algorithm>

#include "base/data.h"
#include "base/log.h"
#include "base/text.h"
#include "function/peer.h"
#include "messages/fields.h"
#include "minion/returns.h"
#include "minion/session/session.h"
#include "modules/catalog.h"
#include "modules/grains/load.h"
#include "modules/local_trees.h"
#include "modules/returners/backlog.h"
#include "modules/returners/returners.h"
#include "os/clock.h"
#include "state/call.h"

namespace brine::minion {
namespace {

constexpr double delivery_pause_seconds = 2;

/// Where a job's files and pillar come from. Nothing is opened until it is used.
class Sources {
 public:
  explicit Sources(const JobSetting& setting) {
    if (setting.credentials != nullptr) session_.emplace(setting.config, *setting.credentials);
    if (setting.config.text("file_client") == "local" || setting.config.text("master_type") == "disable") {
      local_.emplace(setting.config);
    } else if (!session_) {
      session_.emplace(setting.config);
    }
  }

  MasterLink* master() { return session_ ? &session_->master() : nullptr; }

  Services services() {
    Services services = local_ ? local_->services()
                               : Services{.registry = &modules::catalog(),
                                          .files = &session_->files(),
                                          .pillar = &session_->pillar(),
                                          .load_grains = &modules::load_grains};
    services.master = master();
    return services;
  }

 private:
  std::optional<Session> session_;
  std::optional<modules::LocalTrees> local_;
};

/// `minion_blackout` in the pillar or the grains stops every function but the one that can lift it.
bool is_blacked_out(const JobSetting& setting, const std::string& function) {
  const auto forbids = [&](const Value& data) {
    return data["minion_blackout"].truthy() && !contains(to_strings(data["minion_blackout_whitelist"]), function);
  };
  return function != "saltutil.refresh_pillar" && (forbids(setting.pillar) || forbids(setting.grains));
}

JobResult call(const JobSetting& setting, Context& context, const std::string& function, const List& arguments) {
  if (!is_blacked_out(setting, function)) return run_function(context, function, arguments);
  return {
      .value = fmt::format("ERROR executing '{}': Minion in blackout mode. Set 'minion_blackout' to False in pillar or "
                           "grains to resume operations. Only saltutil.refresh_pillar allowed in blackout mode.",
                           function),
      .retcode = 1};
}

JobReturn run_functions(const JobSetting& setting, const Job& job, Context& context) {
  if (!job.function.is_sequence()) return make_return(job, call(setting, context, job.function.str(), job.arguments));

  Dict values;
  Dict retcodes;
  Dict successes;
  std::size_t index = 0;
  for (const std::string& function : to_strings(job.function)) {
    const JobResult result = call(setting, context, function, job.arguments.at(index++).as_list());
    values.set(function, result.value);
    retcodes.set(function, result.retcode);
    successes.set(function, result.success);
  }
  JobReturn returned = make_return(job, {.value = std::move(values)});
  if (returned.retcode == 0) {
    returned.retcode = std::move(retcodes);
    returned.success = std::move(successes);
  }
  return returned;
}

Context context_of(const JobSetting& setting, const Job& job, const Services& services) {
  Context context(setting.config, services);
  context.jid = job.jid;
  context.cache<AskingPeer>().id = job.peer;
  context.cache<AskingUser>().name = job.user;
  context.set_grains(setting.grains);
  context.set_pillar(setting.pillar);
  return context;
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
      if (master != nullptr) return void(master->request("_return", entry.returned.to_load()));
    } catch (const Error& error) {
      log::error("{}", error.message());
    }
    os::sleep_seconds(delivery_pause_seconds);
  }
}

}  // namespace

bool is_trivial(const config::Config& config, const Job& job, python::Replacements& replacements) {
  const Strings names = to_strings(job.function);
  return std::all_of(names.begin(), names.end(), [&](const std::string& name) {
    const Function* function = modules::catalog().find_function(name);
    return function != nullptr && function->signature.trivial && !replacements.may_replace(config, name);
  });
}

Strings keep_for_returners(const config::Config& config, const Job& job, const JobReturn& returned) {
  const Value& for_all = job.schedule.empty() ? config.get("return") : config.get("schedule_returner");
  Strings kept;
  for (const std::string& name : returners::names_in({job.returner, for_all})) {
    try {
      Dict load = returned.to_load();
      load.erase("unpublished");
      load.set("id", config.get("id"));
      set_given(load, {{"ret_config", job.other.get("ret_config")}, {"ret_kwargs", job.other.get("ret_kwargs")}});
      returners::Backlog(config, name).add({{"returner", {load}}});
      kept.push_back(name);
    } catch (const Error& error) {
      log::error("The returner '{}' does not get job {}: {}", name, job.jid, error.message());
    }
  }
  return kept;
}

JobReturn run_in_daemon(const JobSetting& setting, const Job& job, DaemonJobs& daemon) {
  Sources sources(setting);
  Services services = sources.services();
  services.daemon_jobs = &daemon;
  Context context = context_of(setting, job, services);
  return run_functions(setting, job, context);
}

void run_in_process(const JobSetting& setting, const Job& job, const Spool& spool, StateNote& note) {
  Spool::Entry entry{{}, setting.credentials != nullptr ? setting.credentials->endpoint.str() : ""};
  std::optional<Sources> sources;
  try {
    const Services services = sources.emplace(setting).services();
    DaemonClient daemon(setting.config, *services.pillar);
    Context context = context_of(setting, job, daemon.added_to(services));
    const python::Attachment own_code(context);
    context.cache<state::CurrentRun>().on_start = std::bind_front(&StateNote::write, &note);
    entry.returned = run_functions(setting, job, context);
  } catch (const std::exception& error) {
    entry.returned = make_failure(job, "ERROR: " + describe(error));
  }
  if (sources) entry.returned.other.update(sources->services().files->fields_of_return());
  const Strings returners = keep_for_returners(setting.config, job, entry.returned);
  if (job.wants_return) {
    deliver(spool, entry, sources ? sources->master() : nullptr);
  } else if (entry.returned.retcode.is_int() && entry.returned.retcode != 0) {
    log::error("The job {} ({}) failed", job.jid, job.function);
  }
  try {
    if (!returners.empty() && sources)
      DaemonClient(setting.config, *sources->services().pillar).wake_returners(returners);
  } catch (const Error& error) {
    log::warning("{}", error.message());  // the next daemon finds the backlog
  }
}

bool work_with_context(const JobSetting& setting, const std::function<bool(Context&, DaemonClient&)>& work) {
  Sources sources(setting);
  const Services services = sources.services();
  DaemonClient daemon(setting.config, *services.pillar);
  Context context = context_of(setting, {}, daemon.added_to(services));
  const python::Attachment own_code(context);
  return work(context, daemon);
}

bool deliver_backlog(const JobSetting& setting, const std::string& returner) {
  // A call that hangs ends this process, and is tried again by the next.
  constexpr unsigned patience_seconds = 300;
  return work_with_context(setting, [&](Context& context, DaemonClient& /*daemon*/) {
    return returners::Backlog(setting.config, returner).deliver(context, [] { ::alarm(patience_seconds); });
  });
}

}  // namespace brine::minion
