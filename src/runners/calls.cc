#include "function/job.h"
#include "modules/local_trees.h"
#include "os/clock.h"
#include "runners/declarations.h"
#include "runners/runner_state.h"

/// Runners that call a minion's function, and those for trying things out.
namespace brine::runners {
namespace {

struct CallArgs : TargetArgs {
  std::string function;
  List arguments;
  Dict keywords;
};

Value call_on_master(Context& context, const CallArgs& a) {
  modules::LocalTrees trees(context.config());
  Context as_minion(modules::as_local_minion(context.config()), trees.services());
  const JobResult result = run_function(as_minion, a.function, to_job_arguments({a.arguments, a.keywords}));
  context.set_retcode(result.retcode);
  return result.value;
}

Value call_on_minions(Context& context, const CallArgs& a) {
  client::JobFollower follower(master_of(context), a.patience(context.config()));
  follower.start(a.job(a.function, to_job_arguments({a.arguments, a.keywords})));
  Dict values;
  for (const auto& [id, answer] : follower.collect()) {
    values.set(id, answer.is_silent() ? Value(false) : answer.value);
    if (answer.failed()) context.set_retcode(1);
  }
  return values;
}

Value echo_arguments(Context& /*context*/, const CallArgs& a) {
  return Dict{{"args", a.arguments}, {"kwargs", a.keywords}};
}

struct SleepArgs {
  double seconds = 10;
};

Value sleep(Context& /*context*/, const SleepArgs& a) {
  os::sleep_seconds(a.seconds);
  return true;
}

}  // namespace

void declare_salt_runners(Module& module) {
  module.function("salt.cmd", &call_on_master, "Run a minion's function on the master.")
      .required("fun", &CallArgs::function, "The function.")
      .rest("args", &CallArgs::arguments, "Its arguments.")
      .keywords("kwargs", &CallArgs::keywords, "Its keywords.");
  module.function("salt.execute", &call_on_minions, "Run a function on minions, and return what they do.")
      .required("tgt", &TargetArgs::target, "The minions.")
      .required("fun", &CallArgs::function, "The function.")
      .optional("arg", &CallArgs::arguments, "Its arguments.")
      .optional("timeout", &TargetArgs::timeout, "Seconds before silent minions are asked about the job.")
      .optional("tgt_type", &TargetArgs::target_type, "The type of the target.")
      .optional("kwarg", &CallArgs::keywords, "Its keywords.");
}

void declare_test_runners(Module& module) {
  module.function("test.arg", &echo_arguments, "Return the arguments, as they were understood.")
      .rest("args", &CallArgs::arguments, "Any arguments.")
      .keywords("kwargs", &CallArgs::keywords, "Any keywords.");
  module.function("test.sleep", &sleep, "Wait.").optional("s_time", &SleepArgs::seconds, "For how many seconds.");
}

}  // namespace brine::runners
