#include "client/rollout.h"

#include <csignal>

#include "base/text.h"
#include "function/job.h"
#include "messages/runner_job.h"
#include "os/events.h"
#include "runners/declarations.h"
#include "runners/runner_state.h"

/// A rollout that the master carries out, as for `salt -b --async`.
namespace brine::runners {
namespace {

struct RolloutArgs : TargetArgs {
  Value function;
  List arguments;
  Dict keywords;
  Value batch = "10%";
  double batch_wait = 0;
  bool failhard = false;
  bool undo_on_fail = false;
  Value max_fail;
  std::string check;
  List check_arguments;
  std::int64_t subset = 0;
  std::string delimiter = ":";
  Value metadata;
  bool start_event = false;
};

client::RolloutPlan plan_of(const RolloutArgs& a) {
  client::RolloutPlan plan{client::RolloutPlan::parse_steps(a.batch.str()), a.batch_wait, a.failhard};
  plan.undo_on_fail = a.undo_on_fail;
  if (!a.max_fail.is_none()) plan.max_fail = client::Quota::parse(a.max_fail.str());
  if (!a.check.empty()) plan.check = {.function = a.check, .arguments = a.check_arguments};
  return plan;
}

Value roll_out(Context& context, const RolloutArgs& a) {
  if (a.subset < 0) throw Error("subset must be a number of minions");
  client::Client& master = master_of(context);
  if (context.cache<RunnerState>().started_by_master) master.request("act_for_job", {{"jid", context.jid}});
  const Job job{a.target,    a.target_type, a.function,   to_job_arguments({a.arguments, a.keywords}),
                a.delimiter, a.metadata,    a.start_event};

  Dict jobs;
  Strings failed;
  Dict undone;
  Dict not_undone;
  const os::Signals signals{SIGINT, SIGTERM};
  const client::RolloutListener listener{
      .answered =
          [&](const client::Answer& answer) {
            jobs.set(answer.id, answer.jid);
            if (answer.failed()) failed.push_back(answer.id);
          },
      .check_failed = [&](const client::Answer& answer) { failed.push_back(answer.id); },
      .undone =
          [&](const client::Answer& answer, const std::string& complaint) {
            complaint.empty() ? undone.set(answer.id, answer.jid) : not_undone.set(answer.id, complaint);
          },
      .interrupt = signals.descriptor(),
      .take_interrupt = [&] { signals.take(); },
  };
  const client::RolloutResult result = client::run_rollout(master, job, plan_of(a), a.patience(context.config()),
                                                           listener, static_cast<std::size_t>(a.subset));
  if (!result.matched) throw Error("No minions matched the target");
  context.set_retcode(result.retcode);
  Dict report{{"jobs", std::move(jobs)},
              {"failed", sorted(std::move(failed))},
              {"not_reached", result.not_reached},
              {"unfinished", result.unfinished},
              {"stopped", result.stop_reason.empty() ? Value() : Value(result.stop_reason)}};
  if (a.undo_on_fail) report.update({{"undone", std::move(undone)}, {"not_undone", std::move(not_undone)}});
  return report;
}

}  // namespace

void declare_rollout_runner(Module& module) {
  module
      .function(rollout_runner, &roll_out,
                "Run a function on minions a few at a time, and return the job that each ran, who failed and who was "
                "not reached.")
      .required("tgt", &TargetArgs::target, "The minions.")
      .required("fun", &RolloutArgs::function, "The function.")
      .optional("arg", &RolloutArgs::arguments, "Its arguments.")
      .optional("kwarg", &RolloutArgs::keywords, "Its keywords.")
      .optional("tgt_type", &TargetArgs::target_type, "The type of the target.")
      .optional("delimiter", &RolloutArgs::delimiter, "What separates the keys of a grain or pillar in it.")
      .optional("batch", &RolloutArgs::batch, "How many run at once, as for `salt -b`.")
      .optional("batch_wait", &RolloutArgs::batch_wait, "Seconds before a free place is given to the next minion.")
      .optional("failhard", &RolloutArgs::failhard, "Start no more minions after the first failure.")
      .optional("max_fail", &RolloutArgs::max_fail, "Start no more once so many, or such a share, have failed.")
      .optional("check", &RolloutArgs::check, "A function that must succeed on a minion before the next starts.")
      .optional("check_arg", &RolloutArgs::check_arguments, "Its arguments.")
      .optional("subset", &RolloutArgs::subset, "Run on only so many of the minions.")
      .optional("timeout", &TargetArgs::timeout, "Seconds before silent minions are asked about the job.")
      .optional("metadata", &RolloutArgs::metadata, "Data to keep with the minions' jobs.")
      .optional("start_event", &RolloutArgs::start_event, "Have each minion send an event when it starts.")
      .optional("undo_on_fail", &RolloutArgs::undo_on_fail, "Take back the state run on each minion that fails.")
      .example("salt-run salt.rollout 'web*' state.apply batch=10% max_fail=2 --async");
}

}  // namespace brine::runners
