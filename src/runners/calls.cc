#include <algorithm>

#include "base/text.h"
#include "function/job.h"
#include "modules/local_trees.h"
#include "modules/saltutil/sync.h"
#include "modules/shared/diff.h"
#include "os/clock.h"
#include "python/attachment.h"
#include "runners/declarations.h"
#include "runners/runner_state.h"

/// Runners that call a minion's function, and those for trying things out.
namespace brine::runners {
namespace {

struct CallArgs : TargetArgs {
  std::string function;
  List arguments;
  Dict keywords;
  bool full_return = false;
  bool is_async = false;
  std::string order = "down";
};

Value call_on_master(Context& context, const CallArgs& a) {
  modules::LocalTrees trees(context.config());
  Context as_minion(modules::as_local_minion(context.config()), trees.services());
  const python::Attachment own_code(as_minion);
  const JobResult result = run_function(as_minion, a.function, to_job_arguments({a.arguments, a.keywords}));
  context.set_retcode(result.retcode);
  return result.value;
}

Value call_on_minions(Context& context, const CallArgs& a) {
  const Job job = a.job(a.function, to_job_arguments({a.arguments, a.keywords}));
  if (a.is_async) return master_of(context).publish(job, false).jid;
  client::JobFollower follower(master_of(context), a.patience(context.config()));
  follower.start(job);
  Dict values;
  for (const auto& [id, answer] : follower.collect()) {
    if (!a.full_return) {
      values.set(id, answer.is_silent() ? Value(false) : answer.value);
    } else if (!answer.is_silent()) {
      values.set(id, Dict{{"ret", answer.value}, {"retcode", answer.retcode}, {"jid", answer.jid}});
    }
    if (answer.failed()) context.set_retcode(1);
  }
  return values;
}

struct SurveyArgs : CallArgs {
  SurveyArgs() { target_type = "compound"; }
};

/// The minions, pooled by their answers.
Value survey(Context& context, const SurveyArgs& a) {
  const Value answers = call_on_minions(context, a);
  Dict minions_by_answer;
  for (const auto& [id, value] : answers.as_dict()) {
    if (!minions_by_answer.contains(value.str())) minions_by_answer.set(value.str(), List());
    minions_by_answer.at(value.str()).edit_list().push_back(id);
  }
  List pools;
  for (const auto& [text, minions] : minions_by_answer) pools.emplace_back(Dict{{"pool", minions}, {"result", text}});
  std::ranges::stable_sort(
      pools, {}, [&](const Value& pool) { return std::ssize(pool["pool"].as_list()) * (a.order == "up" ? 1 : -1); });
  return pools;
}

Value survey_differences(Context& context, const SurveyArgs& a) {
  Value pools = survey(context, a);
  const auto& print = context.cache<RunnerState>().print;
  for (const Value& pool : print ? pools.as_list() : List()) {
    const Value& first = pools.as_list().front();
    const auto name_of = [](const Value& which) { return which["pool"].as_list().front().str(); };
    print(fmt::format("minion pool :\n------------\n{}\npool size :\n----------\n    {}\n", pool["pool"],
                      pool["pool"].as_list().size()));
    print(pool == first ? fmt::format("pool result :\n------------\n    {}\n\n", pool["result"])
                        : fmt::format("differences from \"{}\" results :\n{}\n", name_of(first),
                                      modules::unified_diff(first["result"].str() + "\n", pool["result"].str() + "\n",
                                                            name_of(first), name_of(pool))));
  }
  return pools;
}

struct SyncArgs {
  Value environments = "base";
  Value allowed;
  Value denied;
};

constexpr std::string_view sync_names[] = {
    "saltutil.sync_all",          "saltutil.sync_cache",       "saltutil.sync_clouds",       "saltutil.sync_engines",
    "saltutil.sync_executors",    "saltutil.sync_fileserver",  "saltutil.sync_grains",       "saltutil.sync_modules",
    "saltutil.sync_output",       "saltutil.sync_pillar",      "saltutil.sync_proxymodules", "saltutil.sync_queues",
    "saltutil.sync_renderers",    "saltutil.sync_returners",   "saltutil.sync_roster",       "saltutil.sync_runners",
    "saltutil.sync_sdb",          "saltutil.sync_serializers", "saltutil.sync_states",       "saltutil.sync_thorium",
    "saltutil.sync_eauth_tokens", "saltutil.sync_tops",        "saltutil.sync_utils",        "saltutil.sync_wheel",
    "saltutil.sync_wrapper"};

Value sync_kind(Context& context, std::string_view function, const SyncArgs& a) {
  modules::LocalTrees trees(context.config());
  Context as_minion(modules::as_local_minion(context.config()), trees.services());
  as_minion.services().extensions = context.services().extensions;
  const std::string kind = split(function, "_").back();
  return modules::sync_on_master(as_minion, kind,
                                 {{"saltenv", a.environments}, {"allowed", a.allowed}, {"denied", a.denied}});
}

template <std::size_t number>
Value sync(Context& context, const SyncArgs& a) {
  return sync_kind(context, sync_names[number], a);
}

void declare_sync(Module& module, std::string_view name, Value (*body)(Context&, const SyncArgs&)) {
  module.function(name, body, "Copy the tree's own Python to where the master runs it from, and list what was new.")
      .optional("saltenv", &SyncArgs::environments, "The environments.")
      .optional("extmod_whitelist", &SyncArgs::allowed, "Only these modules.")
      .optional("extmod_blacklist", &SyncArgs::denied, "Not these.");
}

template <std::size_t... numbers>
void declare_syncs(Module& module, std::index_sequence<numbers...> /*all*/) {
  (declare_sync(module, sync_names[numbers], &sync<numbers>), ...);
}

struct PauseArgs {
  std::string jid;
  Value id;
  Value seconds;
};

Value steer(Context& context, const char* function, List arguments) {
  return call_on_master(context, {{}, function, std::move(arguments)});
}

Value pause(Context& context, const PauseArgs& a) { return steer(context, "state.pause", {a.jid, a.id, a.seconds}); }
Value resume(Context& context, const PauseArgs& a) { return steer(context, "state.resume", {a.jid, a.id}); }
Value soft_kill(Context& context, const PauseArgs& a) { return steer(context, "state.soft_kill", {a.jid, a.id}); }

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
      .optional("kwarg", &CallArgs::keywords, "Its keywords.")
      .optional("full_return", &CallArgs::full_return, "Give each answer's `ret`, `retcode` and `jid`.")
      .optional("asynchronous", &CallArgs::is_async, "Give the job's id at once, and do not wait.");
}

void declare_survey_runners(Module& module) {
  const auto declare = [&](std::string_view name, auto body, std::string_view doc) {
    return module.function(name, body, doc)
        .required("tgt", &TargetArgs::target, "The minions.")
        .required("fun", &CallArgs::function, "The function.")
        .rest("args", &CallArgs::arguments, "Its arguments.")
        .optional("tgt_type", &TargetArgs::target_type, "The type of the target.")
        .optional("survey_sort", &CallArgs::order, "`up` puts the smallest pool first.")
        .keywords("kwargs", &CallArgs::keywords, "Its keywords.");
  };
  declare("survey.hash", &survey, "Run a function on minions, and pool those that answer alike.")
      .example("salt-run survey.hash '*' file.get_hash /etc/ssh/sshd_config");
  declare("survey.diff", &survey_differences, "The same, and print how each pool differs from the first.");
}

void declare_saltutil_runners(Module& module) {
  declare_syncs(module, std::make_index_sequence<std::size(sync_names)>());
}

void declare_steering_runners(Module& module) {
  const auto of_job = [&](std::string_view name, auto body, std::string_view doc) {
    return module.function(name, body, doc)
        .required("jid", &PauseArgs::jid, "The job.")
        .optional("state_id", &PauseArgs::id, "The ID of a state; whichever is next without it.");
  };
  of_job("state.pause", &pause, "Hold an orchestration before a state.")
      .optional("duration", &PauseArgs::seconds, "Only for so many seconds.");
  of_job("state.resume", &resume, "Let a paused orchestration go on.");
  of_job("state.soft_kill", &soft_kill, "End an orchestration before a state.");
}

void declare_test_runners(Module& module) {
  module.function("test.arg", &echo_arguments, "Return the arguments, as they were understood.")
      .rest("args", &CallArgs::arguments, "Any arguments.")
      .keywords("kwargs", &CallArgs::keywords, "Any keywords.");
  module.function("test.sleep", &sleep, "Wait.").optional("s_time", &SleepArgs::seconds, "For how many seconds.");
}

}  // namespace brine::runners
