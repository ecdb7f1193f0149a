// The control socket's commands for runners.

#include "client/runner_process.h"
#include "master/access.h"
#include "master/control/control_commands.h"
#include "messages/runner_job.h"

namespace brine::master {
namespace {

/// A runner goes on when its caller has stopped waiting, so their number needs a limit of its own.
class AwaitedRunner {
 public:
  AwaitedRunner() {
    if (++count <= max_count) return;
    --count;
    throw client::Busy("{} runners are being waited for already; try again later", max_count);
  }
  AwaitedRunner(const AwaitedRunner&) = delete;
  AwaitedRunner& operator=(const AwaitedRunner&) = delete;
  ~AwaitedRunner() { --count; }

 private:
  static constexpr int max_count = 128;
  static inline std::atomic<int> count = 0;
};

}  // namespace

/// A runner has the master's own rights, so it takes a rule of its own. The one that makes a rollout needs none if it
/// `keeps_rules`, for it then gives those rights up again, through act_for_job().
JobOrder ControlCommands::runner_order(const Value& request, bool keeps_rules) const {
  JobOrder order = order_of(request);
  order.job.schedule.clear();  // it would count towards that entry's `maxrunning`
  order.job.jid.clear();
  if (!order.rules) return order;
  const bool is_rollout = keeps_rules && runner_name(order.job) == rollout_runner;
  if (!is_rollout && !may_run_on_master(core_.permissions(), order.job, *order.rules)) {
    ++core_.metrics.refused_commands;
    throw NotAuthorized("Authorization error occurred: '{}' may not have the master run {}", order.job.user,
                        order.job.function);
  }
  order.job.other = is_rollout ? Dict() : Dict{{client::asked_by_key, order.job.user}};
  return order;
}

/// The process makes itself known as any salt-run does, and its result comes straight here.
Value ControlCommands::run_runner(const Value& request) {
  const Job job = runner_order(request, false).job;
  const AwaitedRunner place;
  const auto answer = client::RunnerProcess({core_.runners.settings(), job}).finish();
  return Dict{{"jid", answer.jid}, {"user", job.user}, {"return", answer.value}, {"success", answer.success}};
}

Value ControlCommands::submit_runner(const Value& request) {
  JobOrder order = runner_order(request, true);
  return core_.runners.submit({std::move(order.job), std::move(order.rules)});
}

/// None for a restricted user, whose word must not fire the events that reactors trust.
Value ControlCommands::begin_runner(const Value& request) {
  JobOrder order = order_of(request);
  if (order.rules) return {};
  const Job job = core_.runners.adopt(std::move(order.job), caller_.pid);
  own_runners_.push_back(job.jid);
  return job.to_load();
}

void ControlCommands::caller_has_gone() {
  for (const std::string& jid : own_runners_) core_.runners.lose(jid, "The runner's process ended before it finished");
}

Value ControlCommands::end_runner(const Value& request) {
  core_.runners.finish(Job::from_load(request["job"]), {request["return"], request["success"].truthy()});
  return {};
}

/// From now on the connection has the name and the rights of whoever ordered that runner. It fails when this master
/// does not know who that was.
Value ControlCommands::act_for_job(const Value& request) {
  const auto order = core_.runners.find_running(request["jid"].str());
  if (!order) throw Error("This master is not running job {}", request["jid"]);
  assumed_ = {order->job.user, order->rules};
  return {};
}

Value ControlCommands::active_runners(const Value& request) {
  const Identity caller = identify(request);
  List loads;
  for (const Job& job : core_.runners.active()) {
    if (!caller.rules || job.user == caller.user) loads.emplace_back(job.to_load());
  }
  return loads;
}

Value ControlCommands::cancel_runner(const Value& request) { return core_.runners.cancel(request["jid"].str()); }

}  // namespace brine::master
