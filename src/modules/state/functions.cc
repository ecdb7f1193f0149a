#include <algorithm>

#include "base/data.h"
#include "base/text.h"
#include "function/passed_over.h"
#include "function/sources.h"
#include "modules/saltutil/sync.h"
#include "modules/state/run_context.h"
#include "modules/state/steering.h"
#include "modules/undo/recorded.h"
#include "os/files.h"
#include "python/folders.h"
#include "render/sls_files.h"
#include "state/amend.h"
#include "state/build_graph.h"
#include "state/call.h"
#include "state/gather.h"
#include "state/runner.h"

namespace brine::modules {
namespace {

// Salt's return codes.
constexpr int compile_failed = 1;
constexpr int state_failed = 2;
constexpr int pillar_failed = 5;

struct StateArgs : CompileArgs {
  std::optional<Value> mods;  // SLS names; the top file decides without them
  Value exclude;
  std::string top_file;
  std::string id;
  Value data;
  std::string function;
  Value name;
  std::string path;
  Dict arguments;
  bool terse = false;
  Value kinds_to_sync;
  std::optional<double> confirm_within;
  bool is_highstate = false;
};

/// Thrown when there is nothing to run, with what the function returns instead.
struct Refusal {
  Value answer;
  int retcode;
};

void refuse_errors(const state::Errors& errors) {
  if (errors.empty()) return;
  List reports;
  for (const Error& error : errors) reports.emplace_back(error.report());
  throw Refusal{reports, compile_failed};
}

Context prepare(Context& caller, const StateArgs& args) {
  if (args.kinds_to_sync.truthy()) {
    sync_before_run(caller, args.kinds_to_sync.is_bool() ? Strings{"all"} : comma_list(args.kinds_to_sync),
                    args.saltenv);
  } else if (args.is_highstate && caller.config().flag("autoload_dynamic_modules")) {
    sync_before_run(caller, {"all"}, args.saltenv);
  }
  Context context = make_run_context(caller, args);
  if (const Value& errors = context.pillar()["_errors"]; errors.truthy() && !args.force) {
    Strings messages = to_strings(errors);
    messages.insert(messages.begin(), "Pillar failed to render with the following messages:");
    throw Refusal{messages, pillar_failed};
  }
  if (!args.top_file.empty()) context.set_config(context.config().with({{"state_top", args.top_file}}));
  return context;
}

void add_master_tops(Context& context, std::vector<render::Assignment>& assignments) {
  MasterLink* master = python::reads_roots(context.config()) ? nullptr : context.services().master;
  // Brine's master says when there is nothing to ask for. Salt's does not.
  if (master != nullptr && context.files().master_settings().get("__has_master_tops").same_as(false)) return;
  const Dict asking{{"grains", context.grains()},
                    {"opts", Dict{{"id", context.minion_id()}, {"grains", context.grains()}}}};
  const Value tops = master != nullptr ? master->request("_master_tops", asking) : render::external_tops(context);
  if (tops == "") throw Error("The master could not ask its master_tops; see its log");
  for (const auto& [saltenv, names] : tops.is_dict() ? tops.as_dict() : Dict()) {
    if (context.config().flag("saltenv") && saltenv != context.config().get("saltenv")) continue;
    for (const Value& name : to_list(names)) {
      const render::Assignment extra{saltenv.str(), name};
      const auto is_same = [&](const render::Assignment& known) {
        return known.saltenv == extra.saltenv && known.sls == extra.sls;
      };
      if (std::ranges::none_of(assignments, is_same)) assignments.push_back(extra);
    }
  }
}

render::TopMatches match_top_file(Context& context) {
  try {
    render::TopMatches matches = render::match_top(context, render::read_state_top(context));
    add_master_tops(context, matches.assignments);
    return matches;
  } catch (Error& error) {
    throw Refusal{List{error.note({}, "while rendering the top file").report()}, compile_failed};
  }
}

Value no_match_report(const render::TopMatches& matches) {
  std::string comment = "No Top file or master_tops data matches found. Please see master log for details.";
  for (const Error& error : matches.bad_targets) comment += "\n" + error.report();
  return Dict{
      {"no_|-states_|-states_|-None",
       Dict{{"result", false}, {"comment", comment}, {"name", "No States"}, {"changes", Dict()}, {"__run_num__", 0}}}};
}

std::vector<render::Assignment> named_sls(const Context& context, const Value& mods) {
  if (comma_list(mods).empty()) throw Refusal{List{"No SLS was named"}, compile_failed};
  std::vector<render::Assignment> assignments;
  for (const std::string& name : comma_list(mods)) assignments.push_back({context.saltenv(), name});
  return assignments;
}

/// The named SLS files or, without any, those of the top file.
state::HighState gather(Context& context, const StateArgs& args, bool must_match = false) {
  std::vector<render::Assignment> assignments;
  if (args.mods) {
    assignments = named_sls(context, *args.mods);
  } else {
    render::TopMatches matches = match_top_file(context);
    if (matches.assignments.empty() && must_match) throw Refusal{no_match_report(matches), state_failed};
    assignments = std::move(matches.assignments);
  }
  state::HighState high = state::gather_sls(context, assignments);
  if (args.exclude.truthy()) {
    high.add_document({{"exclude", args.exclude.is_list() ? args.exclude : Value(comma_list(args.exclude))}}, {});
  }
  refuse_errors(high.errors);
  return high;
}

state::Graph compile(const Context& context, state::HighState high) {
  if (high.errors.empty()) state::amend(high);
  state::Graph graph = state::build_graph(std::move(high), context.registry());
  for (const Error& slip : graph.passed_over) pass_over(context, slip);
  refuse_errors(graph.errors);
  return graph;
}

Value without_idle_states(const Dict& results) {
  Dict kept;
  for (const auto& [tag, result] : results) {
    if (!result["result"].truthy() || result["changes"].truthy()) kept.set(tag, result);
  }
  return kept;
}

Value execute(Context& context, const StateArgs& args, const state::Graph& graph) {
  const state::RunOptions options{
      .dry_run = context.config().flag("test"),
      .reload_pillar = [&] { compile_fresh_pillar(context, pillar_overrides(context, args)); },
      .may_start = [&](const state::LowState& next) { return may_start_state(context, next.id.str()); }};
  Value report =
      undo::run_recorded(context, args.confirm_within, [&] { return state::run_states(context, graph, options); });
  if (!context.nested) forget_pauses(context);
  const Dict& results = report.as_dict();
  const bool failed = std::any_of(results.begin(), results.end(),
                                  [](const auto& entry) { return entry.value["result"].same_as(false); });
  context.set_retcode(failed ? state_failed : 0);
  return args.terse || context.config().all()["state_data"] == "terse" ? without_idle_states(results) : report;
}

using Body = Value (*)(Context&, const StateArgs&);

/// Turns a function of the run's own context into an execution function.
template <Body body>
Value showing(Context& caller, const StateArgs& args) {
  try {
    Context context = prepare(caller, args);
    return body(context, args);
  } catch (const Refusal& refusal) {
    caller.set_retcode(refusal.retcode);
    return refusal.answer;
  }
}

template <Body body>
Value running(Context& caller, const StateArgs& args) {
  if (args.confirm_within) undo::check_confirmable(caller, *args.confirm_within);
  const RunLock lock(caller, args);
  if (lock.conflict().empty()) return showing<body>(caller, args);
  caller.set_retcode(compile_failed);
  return List{lock.conflict()};
}

void refuse_disabled(Context& context, const Strings& names) {
  for (const std::string& name : names) {
    if (const auto pattern = state::disabled_by(context, name)) {
      throw Refusal{List{fmt::format("The state file \"{}\" is currently disabled, to re-enable, run state.enable {}.",
                                     name, *pattern)},
                    compile_failed};
    }
  }
}

Value apply(Context& context, const StateArgs& args) {
  refuse_disabled(context, args.mods ? comma_list(*args.mods) : Strings{"highstate"});
  return execute(context, args, compile(context, gather(context, args, true)));
}

Value highstate(Context& caller, const StateArgs& args) {
  StateArgs whole = args;
  whole.is_highstate = true;
  return running<apply>(caller, whole);
}

/// Unlike `state.sls`, this takes no SLS names to mean the top file's.
Value apply_any(Context& caller, const StateArgs& args) {
  StateArgs chosen = args;
  if (args.mods && !args.mods->truthy()) chosen.mods.reset();
  return chosen.mods ? running<apply>(caller, chosen) : highstate(caller, chosen);
}

Value dry_apply(Context& caller, const StateArgs& args) {
  StateArgs dry = args;
  dry.test = true;
  return apply_any(caller, dry);
}

Value apply_id(Context& context, const StateArgs& args) {
  state::Graph graph = compile(context, gather(context, args));
  std::vector<std::size_t> wanted;
  Strings ids;
  for (const state::LowState& state : graph.states) {
    if (ids.emplace_back(state.id.str()) == args.id) wanted.push_back(ids.size() - 1);
  }
  if (wanted.empty()) {
    throw Error("No matches for ID '{}' found in SLS '{}' within saltenv '{}'", args.id, *args.mods, context.saltenv())
        .suggest(args.id, ids);
  }
  graph.keep_only(wanted);
  return execute(context, args, graph);
}

Value apply_document(Context& context, const StateArgs& args, const Value& document, const std::string& sls) {
  return execute(context, args, compile(context, state::gather_document(context, document, sls)));
}

Value apply_high(Context& context, const StateArgs& args) { return apply_document(context, args, args.data, ""); }

Value apply_single(Context& context, const StateArgs& args) {
  if (!contains(args.function, ".")) throw Refusal{"Invalid function passed", compile_failed};
  const Value items = args.arguments.empty() ? List() : List{args.arguments};
  return apply_document(context, args, Dict{{args.name.str(), Dict{{args.function, items}}}}, "");
}

Value apply_low(Context& context, const StateArgs& args) {
  StateArgs single = args;
  single.arguments = args.data.as_dict();
  single.function = fmt::format("{}.{}", args.data["state"], args.data["fun"]);
  single.name = args.data["name"];
  for (const std::string_view key : {"state", "fun", "name"}) {
    if (!single.arguments.erase(key)) throw Refusal{List{fmt::format("Missing \"{}\" data", key)}, compile_failed};
  }
  return apply_single(context, single);
}

Value apply_template(Context& context, const StateArgs& args) {
  const std::string path = args.path.ends_with(".sls") ? args.path : args.path + ".sls";
  return apply_document(context, args,
                        render::render_pipeline(context, {.saltenv = context.saltenv(), .local_path = path}), path);
}

Value apply_text(Context& context, const StateArgs& args) {
  const Value document =
      render::render_pipeline(context, {.saltenv = context.saltenv(), .text = args.data.as_string()});
  return apply_document(context, args, document, "<template-str>");
}

Value show_high(Context& context, const StateArgs& args) { return gather(context, args).to_value(); }

Value list_in_run_order(const state::Graph& graph) {
  List states;
  for (const std::size_t node : graph.run_order) states.push_back(graph.state_of(node).to_value());
  return states;
}

Value show_lowstate(Context& context, const StateArgs& args) {
  return list_in_run_order(compile(context, gather(context, args)));
}

/// As in Salt, this shows the files as they are written: without `extend`, `exclude` or the `_in` requisites.
Value show_low_sls(Context& context, const StateArgs& args) {
  const state::Graph graph = state::build_graph(gather(context, args), context.registry());
  refuse_errors(graph.errors);
  return list_in_run_order(graph);
}

Value show_states(Context& context, const StateArgs& args) {
  const state::Graph graph = compile(context, gather(context, args));
  Dict names;
  for (const std::size_t node : graph.run_order) names.set(graph.state_of(node).sls, {});
  return names.key_names();
}

Value show_top(Context& context, const StateArgs&) {
  Dict by_environment;
  for (const render::Assignment& assignment : match_top_file(context).assignments) {
    if (!by_environment.contains(assignment.saltenv)) by_environment.set(assignment.saltenv, List());
    by_environment.at(assignment.saltenv).edit_list().emplace_back(assignment.sls.str());
  }
  return by_environment;
}

Value show_state_usage(Context& context, const StateArgs&) {
  const auto assignments = match_top_file(context).assignments;
  Dict usage;
  for (const std::string& saltenv : context.files().environments()) {
    Strings used;
    Strings unused;
    for (const std::string& name : render::list_sls(context.files(), saltenv)) {
      const auto assigns = [&](const auto& item) {
        return item.saltenv == saltenv && glob_match(item.sls.str(), name);
      };
      (std::any_of(assignments.begin(), assignments.end(), assigns) ? used : unused).push_back(name);
    }
    usage.set(saltenv, Dict{{"used", used},
                            {"unused", unused},
                            {"count_all", used.size() + unused.size()},
                            {"count_used", used.size()},
                            {"count_unused", unused.size()}});
  }
  return usage;
}

Value sls_exists(Context& context, const StateArgs& args) {
  return state::gather_sls(context, named_sls(context, *args.mods)).errors.empty();
}

Value id_exists(Context& context, const StateArgs& args) {
  const Value declared = gather(context, args).to_value();
  const Strings ids = comma_list(args.data);
  return std::all_of(ids.begin(), ids.end(), [&](const std::string& id) { return declared.as_dict().contains(id); });
}

Value list_running(Context& context, const StateArgs& args) {
  const auto holder = args.concurrent ? std::nullopt : running_state_run(context.config());
  return holder ? List{*holder} : List();
}

constexpr std::string_view confirm_doc =
    "Undo the run unless a new connection to the master succeeds within so many seconds of its end.";

using StateDeclaration = Declaration<StateArgs>;

StateDeclaration& with_mods(StateDeclaration&& declaration) {
  return declaration.required("mods", &StateArgs::mods, "SLS names or patterns, separated by commas.");
}

StateDeclaration& with_options(StateDeclaration& declaration) {
  return declaration.optional("test", &StateArgs::test, "Only say what would change.")
      .optional("exclude", &StateArgs::exclude, "SLS names to leave out, or a list of `{sls: ...}` and `{id: ...}`.")
      .optional("queue", &StateArgs::queue, "Wait for a run that is under way, instead of refusing.")
      .optional("pillar", &StateArgs::pillar, "A dictionary to lay over the pillar, for this call alone.")
      .optional("pillar_enc", &StateArgs::pillar_enc, "`gpg`: decrypt that with the keys on the minion.")
      .optional("saltenv", &StateArgs::saltenv, "Take states from this environment alone.")
      .optional("pillarenv", &StateArgs::pillarenv, "Take pillar from this environment alone.")
      .optional("concurrent", &StateArgs::concurrent, "Run even beside another run.")
      .optional("force", &StateArgs::force, "Run even though the pillar has errors.")
      .optional("failhard", &StateArgs::failhard, "End the run at the first failure.")
      .optional("state_events", &StateArgs::state_events, "Send the master an event after each state.")
      .optional("terse", &StateArgs::terse, "Leave out the states that succeeded without a change.")
      .optional("sync_mods", &StateArgs::kinds_to_sync, "Kinds of the tree's own Python to sync first, or `all`.")
      .optional("confirm_within", &StateArgs::confirm_within, confirm_doc)
      .inert({"orchestration_jid"}, "It only labels the states of an orchestration.")
      .inert({"env", "state_verbose", "state_output"}, "Salt ignores it too.")
      .unsupported({"localconfig", "mock", "cache", "whitelist"});
}

StateDeclaration& with_options(StateDeclaration&& declaration) { return with_options(declaration); }

void declare_runs(Module& module) {
  const std::string_view any_mods = "SLS names or patterns, separated by commas; the top file decides without them.";
  with_options(module.function("state.apply", &apply_any, "Apply SLS files, or what the top file assigns.")
                   .optional("mods", &StateArgs::mods, any_mods))
      .outputter("highstate")
      .example("salt '*' state.apply")
      .example("salt 'web*' state.apply nginx,users test=True");
  with_options(module.function("state.test", &dry_apply, "Say what `state.apply` would change.")
                   .optional("mods", &StateArgs::mods, any_mods))
      .outputter("highstate");
  with_options(module.function("state.highstate", &highstate, "Apply what the top file assigns."))
      .outputter("highstate");
  with_options(with_mods(module.function("state.sls", &running<apply>, "Apply SLS files."))).outputter("highstate");
  with_options(module.function("state.top", &highstate, "Apply what another top file assigns.")
                   .required("topfn", &StateArgs::top_file, "Its path in the roots."))
      .outputter("highstate");
  with_options(module.function("state.sls_id", &running<apply_id>, "Apply one ID, and what it requires.")
                   .required("id_", &StateArgs::id, "The ID.")
                   .required("mods", &StateArgs::mods, "The SLS files that declare it."))
      .outputter("highstate")
      .example("salt web1 state.sls_id nginx-config nginx");
  module.function("state.single", &running<apply_single>, "Apply one state, given as arguments.")
      .required("fun", &StateArgs::function, "The state function.")
      .required("name", &StateArgs::name, "Its name.")
      .optional("test", &StateArgs::test, "Only say what would change.")
      .optional("queue", &StateArgs::queue, "Wait for a run that is under way, instead of refusing.")
      .optional("pillar", &StateArgs::pillar, "A dictionary to lay over the pillar.")
      .optional("saltenv", &StateArgs::saltenv, "The environment of its files.")
      .optional("concurrent", &StateArgs::concurrent, "Run even beside another run.")
      .optional("confirm_within", &StateArgs::confirm_within, confirm_doc)
      .keywords("kwargs", &StateArgs::arguments, "Its other arguments.")
      .outputter("highstate")
      .example("salt '*' state.single pkg.installed vim");
  with_options(module.function("state.high", &running<apply_high>, "Apply states that are given as data.")
                   .required("data", &StateArgs::data, "What an SLS file would render to."))
      .outputter("highstate");
  with_options(module.function("state.low", &running<apply_low>, "Apply one low state.")
                   .required("data", &StateArgs::data, "A dictionary with state, fun, name and the arguments."))
      .outputter("highstate");
  with_options(module.function("state.template", &running<apply_template>, "Apply an SLS file that is on the minion.")
                   .required("tem", &StateArgs::path, "Its path."))
      .outputter("highstate");
  with_options(module.function("state.template_str", &running<apply_text>, "Apply the text of an SLS file.")
                   .required("tem", &StateArgs::data, "The text."))
      .outputter("highstate");
}

void declare_views(Module& module) {
  with_options(module.function("state.show_top", &showing<show_top>, "List the SLS files that the top file assigns."));
  with_options(module.function("state.show_highstate", &showing<show_high>, "Show the highstate's data, by ID."));
  with_options(with_mods(module.function("state.show_sls", &showing<show_high>, "Show the data of SLS files, by ID.")));
  with_options(
      module.function("state.show_lowstate", &showing<show_lowstate>, "List the highstate's states in run order."));
  with_options(
      with_mods(module.function("state.show_low_sls", &showing<show_low_sls>, "List the states of SLS files.")));
  with_options(
      module.function("state.show_states", &showing<show_states>, "List the SLS files that a highstate runs."));
  with_options(module.function("state.show_state_usage", &showing<show_state_usage>,
                               "List the SLS files that the top file does and does not assign."));
  with_options(
      with_mods(module.function("state.sls_exists", &showing<sls_exists>, "Say whether SLS files exist and render.")));
  with_options(module.function("state.id_exists", &showing<id_exists>, "Say whether SLS files declare these IDs.")
                   .required("ids", &StateArgs::data, "IDs, separated by commas.")
                   .required("mods", &StateArgs::mods, "The SLS files."));
  module.function("state.running", &list_running, "Describe the state run that is under way, if any.")
      .optional("concurrent", &StateArgs::concurrent, "Answer as a concurrent run would see it: none.");
}

}  // namespace

void declare_state(Module& module) {
  declare_runs(module);
  declare_views(module);
}

}  // namespace brine::modules
