#include <algorithm>

#include "formats/json.h"
#include "function/job.h"
#include "modules/local_trees.h"
#include "python/attachment.h"
#include "runners/conductor.h"
#include "runners/declarations.h"
#include "runners/runner_state.h"

/// Runners that make things happen: orchestrations and events.
namespace brine::runners {
namespace {

struct OrchestrateArgs {
  Value mods;
  Value saltenv;
  Value test;
  Value exclude;
  Value pillar;
  Value pillarenv;
};

/// `call` holds the function's own arguments, to which those of `a` are added.
Value call_state_function(Context& context, const OrchestrateArgs& a, std::string_view function, Args call) {
  Conductor conductor(context.config());
  modules::LocalTrees trees(context.config());
  Context as_minion(modules::as_local_minion(context.config()), trees.services());
  as_minion.services().orchestrator = &conductor;
  as_minion.jid = context.jid;
  const python::Attachment own_code(as_minion);
  if (function != "state.show_sls") call.keywords.set("concurrent", true);
  for (const auto& [name, value] : Dict{{"saltenv", a.saltenv},
                                        {"test", a.test},
                                        {"exclude", a.exclude},
                                        {"pillar", a.pillar},
                                        {"pillarenv", a.pillarenv}}) {
    if (!value.is_none()) call.keywords.set(name, value);
  }
  const JobResult result = run_function(as_minion, function, to_job_arguments(std::move(call)));
  context.set_retcode(result.retcode == 0 ? 0 : 1);
  return Dict{{context.minion_id(), result.value}};
}

Value orchestrate(Context& context, const OrchestrateArgs& a) {
  Value run = call_state_function(context, a, "state.sls", {{a.mods}});
  return Dict{{"data", std::move(run)}, {"outputter", "highstate"}, {"retcode", context.retcode()}};
}

Value orchestrate_show_sls(Context& context, const OrchestrateArgs& a) {
  return call_state_function(context, a, "state.show_sls", {{a.mods}});
}

Value orchestrate_high(Context& context, const OrchestrateArgs& a) {
  return call_state_function(context, a, "state.high", {{a.mods}});
}

struct SingleArgs : OrchestrateArgs {
  Value function;
  Value name;
  Dict arguments;
};

Value orchestrate_single(Context& context, const SingleArgs& a) {
  return call_state_function(context, a, "state.single", {{a.function, a.name}, a.arguments});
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
  client::Client& client = master_of(context);
  client.listen(a.tag);
  const formats::JsonStyle style{.indent = a.pretty ? std::optional(4) : std::nullopt, .sort_keys = a.pretty};
  for (std::int64_t seen = 0; a.count < 0 || seen < std::max<std::int64_t>(a.count, 1); ++seen) {
    const Event event = client.next_event({}).value();
    if (!a.quiet) print(fmt::format("{}\t{}\n", event.tag, formats::write_json(event.data, style)));
  }
  return {};
}

Value send_event(Context& context, const EventArgs& a) {
  master_of(context).fire({a.tag, a.data});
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
  const auto with_options = [](auto declaration) {
    return declaration.optional("test", &OrchestrateArgs::test, "Only say what would change.")
        .inert({"queue"}, "Orchestrations do not wait for each other.")
        .optional("pillar", &OrchestrateArgs::pillar, "Data to lay over the master's pillar.")
        .outputter("highstate");
  };
  with_options(
      module.function("state.orchestrate_high", &orchestrate_high, "Orchestrate states that are given as data.")
          .required("data", &OrchestrateArgs::mods, "What an SLS file would render to."));
  with_options(
      module.function("state.orchestrate_single", &orchestrate_single, "Orchestrate one state, given as arguments.")
          .required("fun", &SingleArgs::function, "The state function.")
          .required("name", &SingleArgs::name, "Its name."))
      .keywords("kwargs", &SingleArgs::arguments, "Its other arguments.");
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

}  // namespace brine::runners
