#include "state/call.h"

#include <algorithm>

#include "base/data.h"
#include "base/text.h"
#include "function/passed_over.h"
#include "function/salt_names.h"
#include "os/clock.h"
#include "os/daemon.h"
#include "os/write.h"
#include "state/graph.h"
#include "state/guards.h"
#include "state/requisite.h"
#include "state/retry.h"
#include "state/slots.h"

namespace brine::state {
namespace {

/// The runner's alone.
constexpr std::string_view run_options[] = {
    "onlyif",   "unless",     "creates",        "cmd_opts_exclude", "order",         "retry",     "parallel",
    "failhard", "fire_event", "reload_modules", "reload_grains",    "reload_pillar", "aggregate", "undo_cmd"};
/// The runner's, unless the state function declares them.
constexpr std::string_view shared_options[] = {"check_cmd", "runas", "runas_password", "umask", "saltenv", "no_log"};

template <std::size_t Size>
bool is_among(const std::string_view (&names)[Size], std::string_view name) {
  return std::find(names, names + Size, name) != names + Size;
}

/// What one state sets for its own duration.
class StateScope {
 public:
  StateScope(Context& context, const LowState& state, const Signature& function) : context_(context) {
    const Dict& arguments = state.arguments;
    if (const Value& mask = arguments.get("umask"); !mask.is_none() && !function.find("umask")) {
      const auto bits = parse_int(mask.str(), 8);
      if (!bits || *bits < 0 || *bits > 0777) throw Error(mask.pos(), "Invalid umask: {}", mask);
      os::refuse_with_threads("Changing the umask");
      outer_umask_ = os::set_umask(static_cast<unsigned>(*bits));
    }
    const bool chooses_saltenv = arguments.get("saltenv").truthy() && !context.config().flag("lock_saltenv");
    outer_saltenv_ = context.set_saltenv(chooses_saltenv ? arguments.get("saltenv").str() : state.saltenv);
    outer_runas_ =
        std::exchange(context.default_runas, arguments.get("runas").truthy() ? arguments.get("runas").str() : "");
  }
  StateScope(const StateScope&) = delete;
  StateScope& operator=(const StateScope&) = delete;

  ~StateScope() {
    if (outer_umask_) os::set_umask(*outer_umask_);
    context_.set_saltenv(std::move(outer_saltenv_));
    context_.default_runas = std::move(outer_runas_);
  }

 private:
  Context& context_;
  std::optional<unsigned> outer_umask_;
  std::string outer_saltenv_;
  std::string outer_runas_;
};

class Call {
 public:
  Call(Context& context, const LowState& state, const StateFunction& function, Args args, bool dry_run)
      : context_(context), state_(state), function_(function), args_(std::move(args)), dry_run_(dry_run) {}

  Result run(bool with_guards) {
    const double started = os::unix_time();
    Result result;
    try {
      const RetryPolicy retry(state_.arguments.get("retry"));
      if (const Value& command = state_.arguments.get("undo_cmd"); !command.is_none() && !command.is_string()) {
        throw Error(command.pos(), "undo_cmd must be one command line, not {}", command.repr());
      }
      const StateScope scope(context_, state_, function_.signature);
      result = dry_run_ ? attempt(with_guards) : attempt_until_done(retry, with_guards);
      for (const Error& slip : retry.passed_over) result.outcome.warnings.push_back(as_warning(slip));
      if (dry_run_ && retry.attempts > 1) {
        result.outcome.comment += fmt::format(
            "  The state would be retried every {} seconds (with a splay of up to {} seconds) a maximum of {} times or "
            "until a result of {} is returned",
            retry.interval, retry.splay, retry.attempts, Value(retry.until));
      }
    } catch (const std::exception& error) {
      result.outcome.fail(describe(error));
      result.malformed = true;
    }
    result.started = started;
    result.duration_ms = (os::unix_time() - started) * 1000;
    return result;
  }

 private:
  Result attempt_until_done(const RetryPolicy& retry, bool with_guards) {
    std::string history;
    for (std::int64_t number = 1;; ++number) {
      Result result = attempt(with_guards);
      if (number >= retry.attempts || result.outcome.result == retry.until || result.malformed) {
        result.outcome.comment.insert(0, history);
        return result;
      }
      history += fmt::format("Attempt {}: Returned a result of \"{}\", with the following comment: \"{}\"\n", number,
                             Value(!result.failed()), result.outcome.comment);
      os::sleep_seconds(retry.pause());
      context_.machine_may_have_changed();
    }
  }

  Result attempt(bool with_guards) {
    Result result;
    try {
      if (auto comment = with_guards ? check_guards(context_, state_.arguments) : std::nullopt) {
        result.outcome.comment = std::move(*comment);
        result.skipped_by_guard = true;
      } else {
        plan_and_finish(result);
      }
      if (!dry_run_ && !function_.signature.find("check_cmd")) {
        apply_check_cmd(context_, state_.arguments.get("check_cmd"), result.outcome);
      }
    } catch (const std::exception& error) {
      result.outcome.fail(describe(error));
    }
    return result;
  }

  void plan_and_finish(Result& result) {
    std::optional<Args> filled;
    for (const auto& [name, value] : args_.keywords) {
      if (name.as_string().starts_with("__") || !has_slots(value)) continue;
      if (!filled) filled = args_;
      filled->keywords.set(name, fill_slots(context_, value));
    }
    result.malformed = true;
    const BoundArguments arguments(function_.signature, filled ? *filled : args_);
    result.malformed = false;

    const Plan plan = [&] {
      const os::WriteAccess planning(os::WriteAccess::forbidden);
      return function_(context_, arguments);
    }();
    result.outcome = dry_run_ ? describe(plan) : carry_out(plan);
    result.force_mod_watch = plan.force_mod_watch;
    result.skips_requisites = plan.skips_requisites;
    if (!dry_run_ && !plan.steps.empty()) context_.machine_may_have_changed();
    for (const Value& name : arguments.unknown()) result.outcome.warnings.push_back(warning_about(name));
  }

  Outcome carry_out(const Plan& plan) {
    ChangeRecorder* recorder = plan.steps.empty() ? nullptr : context_.cache<CurrentRun>().recorder;
    return recorder != nullptr ? recorder->perform(context_, state_, function_, plan) : perform(plan);
  }

  std::string warning_about(const Value& unknown) const {
    Strings known = global_argument_names();
    for (const Parameter& parameter : function_.signature.parameters) known.emplace_back(parameter.name);
    return Error("{}: {} has no argument '{}', so it was ignored", to_string(unknown.pos()), function_.signature.name,
                 unknown)
        .suggest(unknown.str(), known)
        .message();
  }

  Context& context_;
  const LowState& state_;
  const StateFunction& function_;
  Args args_;
  bool dry_run_;
};

Result refused(std::string reason) {
  return {.outcome = {false, std::move(reason)}, .started = os::unix_time(), .malformed = true};
}

Result not_found(const Context& context, const std::string& function, const LowState& state) {
  Result result = refused(
      fmt::format("State '{0}' was not found in SLS '{1}'\nReason: '{0}' is not available.\n", function, state.sls));
  if (const std::string hint = hint_for_missing(NameKind::state, function, context); !hint.empty()) {
    result.outcome.comment += fmt::format("{}: {}\n", to_string(state.pos), hint);
  }
  return result;
}

}  // namespace

CurrentRun::View CurrentRun::set_view(View view) {
  low_states_ = {};
  return std::exchange(view_, std::move(view));
}

Dict CurrentRun::results() const {
  Dict ended;
  if (view_.report == nullptr) return ended;
  for (const auto& [tag, result] : *view_.report) {
    if (result.is_dict()) ended.set(tag, result);
  }
  return ended;
}

std::vector<const LowState*> CurrentRun::watchers_of(const LowState& state) const {
  std::vector<const LowState*> watchers;
  if (view_.graph == nullptr) return watchers;
  const Graph& graph = *view_.graph;
  const std::less<> before;
  // A listener is a copy, which the graph does not hold.
  if (before(&state, graph.states.data()) || !before(&state, graph.states.data() + graph.states.size()))
    return watchers;
  const auto node = static_cast<std::size_t>(&state - graph.states.data());
  for (const Edge& edge : graph.nodes[node].needed_by) {
    if (edge.kind == Requisite::watch || edge.kind == Requisite::watch_any)
      watchers.push_back(&graph.state_of(edge.node));
  }
  for (const std::size_t listener : view_.listeners) {
    const auto is_it = [&](const Edge& edge) { return edge.node == node; };
    if (std::ranges::any_of(graph.nodes[listener].listens_to, is_it)) watchers.push_back(&graph.state_of(listener));
  }
  return watchers;
}

const Value& CurrentRun::low_states() {
  if (low_states_.is_none()) {
    low_states_ = List();
    if (view_.graph == nullptr) return low_states_;
    for (const LowState& state : view_.graph->states) low_states_.edit_list().push_back(state.to_value());
  }
  return low_states_;
}

Args arguments_for(const LowState& state, const Signature& function) {
  static const Value name_key = "name";
  Args args;
  args.keywords.reserve(state.arguments.size() + 1);
  args.keywords.set(name_key, state.name);
  for (const auto& [key, value] : state.arguments) {
    const std::string& name = key.as_string();
    if (is_among(run_options, name) || lists_references(name)) continue;
    if (!function.find(name) && (is_among(shared_options, name) || is_used_by_guards(state.arguments, name))) continue;
    args.keywords.set(key, value);
  }
  for (const Parameter& parameter : function.parameters) {
    if (!parameter.name.starts_with("__")) continue;
    if (parameter.name == "__id__") args.keywords.set(parameter.name, state.id);
    if (parameter.name == "__sls__") args.keywords.set(parameter.name, state.sls);
    if (parameter.name == "__env__") args.keywords.set(parameter.name, state.saltenv);
    if (parameter.name == "__low__") args.keywords.set(parameter.name, state.to_value());
  }
  return args;
}

Strings global_argument_names() {
  Strings names(std::begin(run_options), std::end(run_options));
  names.insert(names.end(), std::begin(shared_options), std::end(shared_options));
  names.insert(names.end(), {"names", "use", "use_in"});
  for (int kind = 0; kind <= static_cast<int>(Requisite::listen); ++kind) {
    const std::string name(name_of(static_cast<Requisite>(kind)));
    names.insert(names.end(), {name, name + "_in"});
  }
  return names;
}

std::optional<std::string> disabled_by(Context& context, const std::string& name) {
  for (const std::string& pattern : to_strings(context.grains()[disabled_states_grain])) {
    if (glob_match(pattern, name)) return pattern;
  }
  return std::nullopt;
}

Result call_state(Context& context, const LowState& state, bool dry_run) {
  if (const auto pattern = disabled_by(context, state.full_function())) {
    return refused(
        fmt::format("The state function \"{0}\" is currently disabled by \"{1}\", to re-enable, run state.enable {1}.",
                    state.full_function(), *pattern));
  }
  const StateFunction* function = context.registry().find_state(state.full_function());
  if (!function) return not_found(context, state.full_function(), state);
  return Call(context, state, *function, arguments_for(state, function->signature), dry_run).run(true);
}

Result call_mod_watch(Context& context, const LowState& state, const List& changed, bool dry_run, bool with_guards) {
  const StateFunction* function = context.registry().find_state(state.module + ".mod_watch");
  if (!function) return not_found(context, state.module + ".mod_watch", state);
  const Signature& signature = function->signature;
  const bool takes_any =
      std::any_of(signature.parameters.begin(), signature.parameters.end(),
                  [](const Parameter& parameter) { return parameter.role == Parameter::Role::keywords; });
  Args args;
  for (const auto& [name, value] : arguments_for(state, signature).keywords) {
    if (takes_any || signature.find(name.as_string())) args.keywords.set(name, value);
  }
  if (signature.find("sfun") || (takes_any && signature.find("__low__"))) args.keywords.set("sfun", state.function);
  if (signature.find("__reqs__")) args.keywords.set("__reqs__", changed);
  return Call(context, state, *function, std::move(args), dry_run).run(with_guards);
}

}  // namespace brine::state
