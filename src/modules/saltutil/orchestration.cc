#include <algorithm>

#include "base/data.h"
#include "base/text.h"
#include "function/orchestrator.h"
#include "function/plan.h"
#include "function/registry.h"
#include "messages/fields.h"
#include "modules/saltutil/over_ssh.h"
#include "os/clock.h"

/// The states of `salt-run state.orchestrate`. They act through the Orchestrator that it provides.
namespace brine::modules {
namespace {

using Replies = Orchestrator::Replies;

Orchestrator& orchestrator(Context& context) {
  if (context.services().orchestrator == nullptr) {
    throw Error("The salt.* states run only on the master, through salt-run state.orchestrate");
  }
  return *context.services().orchestrator;
}

struct JobArgs {
  std::string name;
  Value target;
  std::string target_type = "glob";
  bool expect_minions = true;
  Value fail_minions;
  std::optional<double> timeout;
  Value batch;
  std::optional<std::int64_t> subset;
  bool failhard = false;
  bool over_ssh = false;
  std::string roster;
  Value returner;
  Value returner_config;
  Value returner_options;
};

Replies run_job(Context& context, const JobArgs& a, const std::string& function, Args arguments) {
  Orchestrator& conductor = orchestrator(context);
  if (a.over_ssh && a.returner.truthy()) throw Error("'ret' is not supported with 'ssh'");
  Orchestrator::Job wanted{.target = a.target,
                           .target_type = a.target_type,
                           .function = function,
                           .arguments = std::move(arguments),
                           .timeout = a.timeout == 0.0 ? std::nullopt : a.timeout,
                           .batch = a.batch.truthy() ? a.batch.str() : "",
                           .subset = static_cast<std::size_t>(std::max<std::int64_t>(a.subset.value_or(0), 0)),
                           .failhard = a.failhard || context.config().flag("failhard"),
                           .returner = join(to_strings(a.returner), ",")};
  set_given(wanted.returner_options, {{"ret_config", a.returner_config}, {"ret_kwargs", a.returner_options}});
  Replies job = a.over_ssh ? run_over_ssh(context.config(), wanted, a.roster) : conductor.run_job(wanted);
  if (!a.expect_minions) std::erase_if(job.replies, [](const Orchestrator::Reply& reply) { return reply.silent; });
  return job;
}

void note_not_reached(Outcome& outcome, const Strings& ids) {
  if (!ids.empty()) outcome.fail(fmt::format("{} The batch stopped before {}.", outcome.comment, join(ids, ", ")));
}

struct StateArgs : JobArgs {
  bool highstate = false;
  Value sls;
  std::string top;
  Value saltenv;
  Value pillarenv;
  Value pillar;
  Value exclude;
  std::optional<bool> test;
  bool queue = false;
  bool concurrent = false;
  std::int64_t allow_fail = 0;
};

bool any_state(const Value& run, bool (*predicate)(const Value& state)) {
  return std::any_of(run.as_dict().begin(), run.as_dict().end(),
                     [&](const Dict::Entry& entry) { return predicate(entry.value); });
}

bool has_failed(const Value& run) {
  return !run.is_dict() ||
         any_state(run, [](const Value& state) { return !state.is_dict() || state["result"] == false; });
}

void judge_states(const StateArgs& a, const Replies& job, Outcome& outcome) {
  Dict changed;
  Strings unchanged;
  Strings failed;
  for (const auto& [id, run, has_error, is_silent] : job.replies) {
    if (has_failed(run) && !contains(comma_list(a.fail_minions), id)) failed.push_back(id);
    if (has_failed(run) || any_state(run, [](const Value& state) { return state["changes"].truthy(); })) {
      changed.set(id, run);
    } else {
      unchanged.push_back(id);
    }
  }
  if (!changed.empty()) outcome.changes = {{"out", "highstate"}, {"ret", changed}};
  if (std::ssize(failed) > a.allow_fail) return outcome.fail("Run failed on minions: " + join(failed, ", "));
  outcome.comment = "States ran successfully.";
  if (!changed.empty()) outcome.comment += fmt::format(" Updating {}.", join(changed.key_names(), ", "));
  if (!unchanged.empty()) outcome.comment += fmt::format(" No changes made to {}.", join(unchanged, ", "));
}

void run_states(Context& context, const StateArgs& a, bool test, Outcome& outcome) {
  Dict keywords;
  for (const auto& [name, value] : Dict{{"pillar", a.pillar},
                                        {"pillarenv", a.pillarenv},
                                        {"saltenv", a.saltenv},
                                        {"exclude", a.exclude},
                                        {"queue", a.queue},
                                        {"concurrent", a.concurrent}}) {
    if (value.truthy()) keywords.set(name, value);
  }
  if (test || a.test) keywords.set("test", test);
  const std::string function = a.highstate ? "state.highstate" : !a.top.empty() ? "state.top" : "state.sls";
  const List arguments = a.highstate ? List() : List{a.top.empty() ? join(to_strings(a.sls), ",") : a.top};

  const Replies job = run_job(context, a, function, {arguments, std::move(keywords)});
  outcome.result = true;
  if (job.replies.empty() && a.expect_minions) return outcome.fail("No minions returned");
  judge_states(a, job, outcome);
  note_not_reached(outcome, job.not_reached);
  if (test && outcome.result == true && !outcome.changes.empty()) outcome.result.reset();
}

Plan state(Context& context, const StateArgs& a) {
  if (!a.highstate && a.top.empty() && !a.sls.truthy()) throw Error("No highstate or sls specified, no execution made");
  Plan plan =
      Plan::of("", "", {.apply = [&](Outcome& outcome) { run_states(context, a, a.test.value_or(false), outcome); }});
  plan.rehearse = [&](Outcome& outcome) { run_states(context, a, true, outcome); };
  return plan;
}

struct FunctionArgs : JobArgs {
  Value arguments;
  Dict keywords;
  std::string fail_function;
};

void run_function(Context& context, const FunctionArgs& a, Outcome& outcome) {
  List arguments = a.arguments.is_string() ? Value(split_words(a.arguments.as_string())).as_list() : List();
  if (!a.arguments.is_string() && !a.arguments.is_none()) arguments = a.arguments.as_list();
  const Replies job = run_job(context, a, a.name, {std::move(arguments), a.keywords});
  if (job.replies.empty()) return outcome.fail("No minions responded");

  Dict values;
  Strings failed;
  for (const auto& [id, value, has_error, is_silent] : job.replies) {
    values.set(id, value);
    const bool passed = !has_error && !(value.is_bool() && !value.as_bool()) &&
                        (a.fail_function.empty() || context.call(a.fail_function, {{value}}).truthy());
    if (!passed && !contains(comma_list(a.fail_minions), id)) failed.push_back(id);
  }
  outcome.result = failed.empty();
  outcome.comment =
      fmt::format("{} Function {} ran on {}.",
                  failed.empty() ? "Function ran successfully."
                                 : fmt::format("Running function {} failed on minions: {}", a.name, join(failed, ", ")),
                  a.name, join(values.key_names(), ", "));
  outcome.changes = {{"ret", std::move(values)}};
  note_not_reached(outcome, job.not_reached);
}

Plan function(Context& context, const FunctionArgs& a) {
  return Plan::of(fmt::format("Function {} would be executed on target {}", a.name, a.target), "",
                  {.apply = [&](Outcome& outcome) { run_function(context, a, outcome); }});
}

struct RunnerArgs {
  std::string name;
  List arguments;
  Dict keywords;
  Dict more;
};

Plan on_master(Context& context, const RunnerArgs& a, bool is_wheel) {
  const char* kind = is_wheel ? "Wheel" : "Runner";
  const auto apply = [&context, &a, is_wheel, kind](Outcome& outcome) {
    Args arguments{a.arguments, a.keywords};
    arguments.keywords.update(a.more);
    const auto result = orchestrator(context).run_runners({{a.name, std::move(arguments), is_wheel}}).at(0);
    outcome.result = result.success;
    outcome.changes = {{"return", result.value}};
    outcome.comment = fmt::format("{} function '{}' {}.", kind, a.name, result.success ? "executed" : "failed");
  };
  return Plan::of(fmt::format("{} function '{}' would be executed.", kind, a.name), "", {.apply = apply});
}

Plan runner(Context& context, const RunnerArgs& a) { return on_master(context, a, false); }
Plan wheel(Context& context, const RunnerArgs& a) { return on_master(context, a, true); }

struct ParallelArgs {
  std::string name;
  Dict runners;
};

Orchestrator::RunnerCall call_of(const Value& id, const Value& written) {
  Dict options;
  for (const Value& option : to_list(written)) options.update(option.as_dict());
  for (const auto& [name, value] : options) {
    if (!contains({"name", "arg", "kwarg"}, name.str())) {
      throw Error(name.pos(), "A parallel runner takes 'name', 'arg' and 'kwarg', not '{}'", name);
    }
  }
  const Value& keywords = options.get("kwarg");
  return {options.contains("name") ? options.get("name").str() : id.str(),
          {to_list(options.get("arg")), keywords.is_none() ? Dict() : keywords.as_dict()}};
}

/// What the states in an orchestration's result have changed, in the same nesting.
Value changes_within(const Value& data) {
  if (const Value& changes = data["changes"]; !changes.is_none()) {
    return changes["out"] == "highstate" ? changes["ret"] : changes;
  }
  Dict found;
  for (const auto& [key, part] : data.is_dict() ? data.as_dict() : Dict()) {
    if (const Value changes = changes_within(part); changes.truthy()) found.set(key, changes);
  }
  return found;
}

void judge_runners(const Strings& ids, const std::vector<Orchestrator::RunnerResult>& results, Outcome& outcome) {
  Strings failed;
  Dict returns;
  Dict changes;
  bool all_orchestrate = true;
  for (std::size_t index = 0; index < ids.size(); ++index) {
    const Value& value = returns.set(ids[index], results[index].value);
    if (!results[index].success || value["exit_code"].truthy()) failed.push_back(ids[index]);
    all_orchestrate = all_orchestrate && value["outputter"] == "highstate";
    if (const Value changed = changes_within(value["data"]); changed.truthy()) changes.set(ids[index], changed);
  }
  // After a failure the whole returns are kept, since they hold its cause.
  outcome.changes = all_orchestrate && failed.empty() ? changes : Dict{{"ret", std::move(returns)}};
  outcome.comment = "All runner functions executed successfully.";
  if (!failed.empty())
    outcome.fail(fmt::format("Runner{} {} failed.", failed.size() > 1 ? "s" : "", join(failed, ", ")));
}

Plan parallel_runners(Context& context, const ParallelArgs& a) {
  std::vector<Orchestrator::RunnerCall> calls;
  for (const auto& [id, written] : a.runners) calls.push_back(call_of(id, written));
  const auto apply = [&context, &a, calls](Outcome& outcome) {
    judge_runners(a.runners.key_names(), orchestrator(context).run_runners(calls), outcome);
  };
  return Plan::of(fmt::format("Runners {} would be executed.", join(a.runners.key_names(), ", ")), "",
                  {.apply = apply});
}

struct WaitArgs {
  std::string tag;
  Strings ids;
  std::string event_id = "id";
  double timeout = 300;
};

Plan wait_for_event(Context& context, const WaitArgs& a) {
  const auto apply = [&](Outcome& outcome) {
    const double start = os::monotonic_time();
    const Strings seen = orchestrator(context).await_events({a.tag, a.event_id, a.ids, a.timeout});
    if (!seen.empty()) outcome.changes = {{"minions_seen", seen}};
    if (!std::ranges::all_of(a.ids, [&](const std::string& id) { return contains(seen, id); })) {
      return outcome.fail("Timeout value reached.");
    }
    outcome.comment = fmt::format("All events seen in {} seconds.", Value(os::monotonic_time() - start));
  };
  return Plan::of(fmt::format("Orchestration would wait for event '{}'", a.tag), "", {.apply = apply});
}

template <class A>
Declaration<A> targeted(Declaration<A> declaration, std::string_view name_doc) {
  declaration.required("name", &JobArgs::name, name_doc)
      .required("tgt", &JobArgs::target, "The minions.")
      .optional("tgt_type", &JobArgs::target_type, "The type of the target.")
      .optional("expect_minions", &JobArgs::expect_minions, "Count a minion that does not answer as failed.")
      .optional("fail_minions", &JobArgs::fail_minions, "Minions whose failure does not count.")
      .optional("timeout", &JobArgs::timeout, "Seconds before silent minions are asked about the job.")
      .optional("batch", &JobArgs::batch, "How many run at once, as for `salt -b`.")
      .optional("subset", &JobArgs::subset, "Run on only so many of the minions.")
      .optional("failhard", &JobArgs::failhard, "Stop a batch at its first failure.")
      .optional("ssh", &JobArgs::over_ssh, "Reach the hosts of the roster with salt-ssh, and not minions.")
      .optional("roster", &JobArgs::roster, "The kind of roster, for `ssh`.")
      .optional("ret", &JobArgs::returner, "Returners to which the minions also give their returns.")
      .optional("ret_config", &JobArgs::returner_config, "The prefix of other settings for those.")
      .optional("ret_kwargs", &JobArgs::returner_options, "Options that override those settings.");
  return declaration;
}

void declare_call(Declaration<RunnerArgs> declaration) {
  declaration.required("name", &RunnerArgs::name, "The function.")
      .optional("arg", &RunnerArgs::arguments, "Its arguments.")
      .optional("kwarg", &RunnerArgs::keywords, "Its keywords.")
      .keywords("kwargs", &RunnerArgs::more, "More keywords.");
}

}  // namespace

void declare_orchestration(Module& module) {
  targeted(module.state("salt.state", &state, "Run states on minions, in an orchestration."), "Any name.")
      .optional("highstate", &StateArgs::highstate, "Run the highstate.")
      .optional("sls", &StateArgs::sls, "The SLS files to run.")
      .optional("top", &StateArgs::top, "A top file to run.")
      .optional("saltenv", &StateArgs::saltenv, "The environment of the states.")
      .optional("pillarenv", &StateArgs::pillarenv, "The environment of the pillar.")
      .optional("pillar", &StateArgs::pillar, "Data to lay over each minion's pillar.")
      .optional("exclude", &StateArgs::exclude, "States to leave out.")
      .optional("test", &StateArgs::test,
                "Only say what would change. In a dry run nothing changes whatever this says.")
      .optional("queue", &StateArgs::queue, "Wait for a state run that is under way.")
      .optional("concurrent", &StateArgs::concurrent, "Run beside a state run that is under way.")
      .optional("allow_fail", &StateArgs::allow_fail, "How many minions may fail.");
  targeted(module.state("salt.function", &function, "Run a function on minions, in an orchestration."), "The function.")
      .optional("arg", &FunctionArgs::arguments, "Its arguments.")
      .optional("kwarg", &FunctionArgs::keywords, "Its keywords.")
      .optional("fail_function", &FunctionArgs::fail_function,
                "A function that is given each return, and says whether it is good.");
  declare_call(module.state("salt.runner", &runner, "Run a runner, in an orchestration."));
  declare_call(module.state("salt.wheel", &wheel, "Run one of the `key` runners, in an orchestration."));
  module.state("salt.parallel_runners", &parallel_runners, "Run several runners at once, in an orchestration.")
      .required("name", &ParallelArgs::name, "Any name.")
      .required("runners", &ParallelArgs::runners,
                "For each, under an id: the function's `name`, its `arg` and its `kwarg`.");
  module
      .state("salt.wait_for_event", &wait_for_event,
             "Wait until an event has come for each of some ids, in an orchestration.")
      .required("name", &WaitArgs::tag, "A glob for the tag.")
      .required("id_list", &WaitArgs::ids, "The ids to wait for.")
      .optional("event_id", &WaitArgs::event_id, "The key of the event's data that holds the id.")
      .optional("timeout", &WaitArgs::timeout, "Seconds to wait.");
}

}  // namespace brine::modules
