// The control socket's commands for runners.

#include "master/access.h"
#include "master/control/control_commands.h"
#include "messages/runner_job.h"

namespace brine::master {

/// A runner has the master's own rights. Only the one that makes a rollout gives them up again, through act_for_job().
Value ControlCommands::submit_runner(const Value& request) {
  JobOrder order = order_of(request);
  if (order.rules && runner_name(order.job) != rollout_runner) {
    ++core_.metrics.refused_commands;
    throw NotAuthorized("Authorization error occurred: '{}' may not have the master run a runner", order.job.user);
  }
  order.job.schedule.clear();  // it would count towards that entry's `maxrunning`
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
