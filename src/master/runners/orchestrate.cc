#include <algorithm>

#include "base/data.h"
#include "base/text.h"
#include "formats/json.h"
#include "function/orchestrator.h"
#include "master/client/rollout.h"
#include "master/runners/declarations.h"
#include "master/runners/runners.h"
#include "master/runners/workspace.h"
#include "os/clock.h"
#include "wire/names.h"

/// Runners that make things happen: orchestration, jobs and events.
namespace brine::master {
namespace {

/// An orchestration may start another, but not for ever.
constexpr int max_nesting = 16;

/// Serves the `salt.*` states. Each request has a connection of its own, since states may run in parallel processes.
class Conductor : public Orchestrator {
 public:
  explicit Conductor(config::Config config) : config_(std::move(config)) {}

  std::vector<RunnerResult> run_runners(const std::vector<RunnerCall>& calls) override {
    std::vector<RunnerResult> results;
    for (const RunnerCall& call : calls) {
      const JobResult result = run_runner(config_, call.function, to_job_arguments({.keywords = call.keywords}));
      results.push_back({result.value, result.success, ""});
    }
    return results;
  }

  Replies run_job(const Job& wanted) override {
    Client client(config_);
    JobSpec job{wanted.target, wanted.target_type, wanted.function, to_job_arguments(wanted.arguments)};
    Patience patience = Patience::of(config_);
    patience.timeout = wanted.timeout.value_or(patience.timeout);

    std::map<std::string, Answer> answers;
    Strings not_reached;
    if (!wanted.batch.empty() || wanted.subset > 0) {
      const RolloutPlan plan{.steps = RolloutPlan::parse_steps(wanted.batch.empty() ? "100%" : wanted.batch),
                             .failhard = wanted.failhard};
      const auto keep = [&](const Answer& answer) { answers.emplace(answer.id, answer); };
      const RolloutResult result =
          run_rollout(client, job, plan, patience, {.down = keep, .answered = keep}, wanted.subset);
      if (!result.unfinished.empty()) throw Error("The batch was cut short: {}", result.stop_reason);
      not_reached = result.not_reached;
      std::erase_if(not_reached, [&](const std::string& id) { return answers.contains(id); });
    } else {
      JobFollower follower(client, patience);
      follower.start(job);
      answers = follower.collect();
    }
    Replies replies{.not_reached = std::move(not_reached)};
    for (const auto& [id, answer] : answers)
      replies.replies.push_back({id, answer.value, answer.failed(), answer.is_silent()});
    return replies;
  }

  Strings await_events(const Wait& wait) override {
    Client client(config_);
    client.request("listen", {{"pattern", wait.tag}});
    const std::string& key = wait.key;
    const double deadline = os::monotonic_time() + wait.timeout;
    Strings awaited = wait.ids;
    Strings seen;
    while (!awaited.empty() && os::monotonic_time() < deadline) {
      const auto event = client.next_event(deadline - os::monotonic_time());
      if (!event) break;
      for (const std::string& id :
           to_strings(event->data[key].is_none() ? event->data["data"][key] : event->data[key])) {
        if (std::erase(awaited, id) > 0) seen.push_back(id);
      }
    }
    return seen;
  }

 private:
  config::Config config_;
};

struct OrchestrateArgs {
  Value mods;
  Value saltenv;
  Value test;
  Value exclude;
  Value pillar;
  Value pillarenv;
};

Value call_state_function(Context& context, const OrchestrateArgs& a, std::string_view function) {
  const std::int64_t depth =
      context.config().all()["__nesting"].is_int() ? context.config().all()["__nesting"].as_int() : 0;
  if (depth >= max_nesting) throw Error("Orchestrations start each other more than {} deep", max_nesting);
  Conductor conductor(context.config().with({{"__nesting", depth + 1}}));
  Workspace workspace(context.config(), &conductor);
  workspace.context().jid = wire::make_jid();
  Dict keywords{{"concurrent", true}};
  for (const auto& [name, value] : Dict{{"saltenv", a.saltenv},
                                        {"test", a.test},
                                        {"exclude", a.exclude},
                                        {"pillar", a.pillar},
                                        {"pillarenv", a.pillarenv}}) {
    if (!value.is_none()) keywords.set(name, value);
  }
  if (function != "state.sls") keywords.erase("concurrent");
  const JobResult result =
      run_function(workspace.context(), function, to_job_arguments({{a.mods}, std::move(keywords)}));
  context.set_retcode(result.retcode == 0 ? 0 : 1);
  return Dict{{context.minion_id(), result.value}};
}

Value orchestrate(Context& context, const OrchestrateArgs& a) {
  Value run = call_state_function(context, a, "state.sls");
  return Dict{{"data", std::move(run)}, {"outputter", "highstate"}, {"retcode", context.retcode()}};
}

Value orchestrate_show_sls(Context& context, const OrchestrateArgs& a) {
  return call_state_function(context, a, "state.show_sls");
}

struct EventArgs {
  std::string tag = "*";
  std::int64_t count = -1;
  bool quiet = false;
  bool pretty = false;
  Dict data;
};

Value watch_events(Context& context, const EventArgs& a) {
  const auto& print = context.cache<RunnerState>().print;
  if (!print) throw Error("state.event is for the command line; an orchestration has salt.wait_for_event");
  Client& client = master_of(context);
  client.request("listen", {{"pattern", a.tag}});
  const formats::JsonStyle style{.indent = a.pretty ? std::optional(4) : std::nullopt, .sort_keys = a.pretty};
  for (std::int64_t seen = 0; a.count < 0 || seen < std::max<std::int64_t>(a.count, 1); ++seen) {
    const Client::Event event = client.next_event({}).value();
    if (!a.quiet) print(fmt::format("{}\t{}\n", event.tag, formats::write_json(event.data, style)));
  }
  return {};
}

Value send_event(Context& context, const EventArgs& a) {
  return master_of(context).request("fire", {{"tag", a.tag}, {"data", a.data}});
}

struct CallArgs : TargetArgs {
  std::string function;
  List arguments;
  Dict keywords;
};

Value call_on_master(Context& context, const CallArgs& a) {
  Workspace workspace(context.config());
  const JobResult result = run_function(workspace.context(), a.function, to_job_arguments({a.arguments, a.keywords}));
  context.set_retcode(result.retcode);
  return result.value;
}

Value call_on_minions(Context& context, const CallArgs& a) {
  JobFollower follower(master_of(context), a.patience(context.config()));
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

void declare_orchestrate(Declaration<OrchestrateArgs> declaration) {
  declaration.required("mods", &OrchestrateArgs::mods, "The SLS files.")
      .optional("saltenv", &OrchestrateArgs::saltenv, "Their environment.")
      .optional("test", &OrchestrateArgs::test, "Only say what would change.")
      .optional("exclude", &OrchestrateArgs::exclude, "States to leave out.")
      .optional("pillar", &OrchestrateArgs::pillar, "Data to lay over the master's pillar.")
      .optional("pillarenv", &OrchestrateArgs::pillarenv, "The environment of the pillar.")
      .unsupported({"pillar_enc"});
}

}  // namespace

void declare_state_runners(Module& module) {
  declare_orchestrate(module
                          .function("state.orchestrate", &orchestrate,
                                    "Run states on the master, which command minions through the `salt.*` states.")
                          .example("salt-run state.orchestrate orch.release pillar='{version: 12}'"));
  module.function_alias("state.orch", "state.orchestrate");
  module.function_alias("state.sls", "state.orchestrate");
  declare_orchestrate(
      module.function("state.orchestrate_show_sls", &orchestrate_show_sls, "Show what an orchestration compiles to."));
  module.function_alias("state.orch_show_sls", "state.orchestrate_show_sls");
  module.function("state.event", &watch_events, "Print the master's events as they happen.")
      .optional("tagmatch", &EventArgs::tag, "A glob for the tags.")
      .optional("count", &EventArgs::count, "End after so many; -1 never does.")
      .optional("quiet", &EventArgs::quiet, "Only wait.")
      .unsupported({"sock_dir"})
      .optional("pretty", &EventArgs::pretty, "Indent the data.")
      .example("salt-run state.event 'salt/job/*/ret/*' pretty=True");
}

void declare_event_runners(Module& module) {
  module.function("event.send", &send_event, "Put an event on the master's bus.")
      .required("tag", &EventArgs::tag, "Its tag.")
      .optional("data", &EventArgs::data, "Its data.");
}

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

}  // namespace brine::master
