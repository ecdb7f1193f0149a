#include "state/runner.h"

#include <algorithm>
#include <list>
#include <utility>

#include "base/log.h"
#include "base/mask.h"
#include "formats/msgpack.h"
#include "function/extensions.h"
#include "function/sources.h"
#include "os/clock.h"
#include "os/forked_task.h"
#include "state/lookahead.h"
#include "state/report.h"
#include "state/timing.h"
#include "state/verdict.h"

namespace brine::state {
namespace {

/// With `no_log`, even the name may be a secret, as that of `cmd.run` often is.
std::string name_for_log(const LowState& state) {
  return (state.arguments.get("no_log").truthy() ? masked(state.name) : state.name).str();
}

void log_start(const LowState& state) {
  if (!log::enabled(log::Level::info)) return;
  log::info("Running state [{}] at time {}", name_for_log(state), os::format_time(os::unix_time(), "%H:%M:%S.%f"));
}

/// A state that its requisites held back is no error of its own.
void log_result(const LowState& state, const Result& result, const Value& comment) {
  if (result.failed() && result.ran && state.module == "cmd" && result.changed()) {
    // Its name and its comment are a command line, where secrets are common. The command has logged its own failure.
    log::error("State {} at {} failed", state.full_function(), to_string(state.pos));
  } else if (result.failed() && result.ran) {
    log::error("State {} [{}] in SLS '{}' failed: {}", state.full_function(), name_for_log(state), state.sls, comment);
  } else if (log::enabled(log::Level::info)) {
    log::info("Completed state [{}] (duration_in_ms={:.3f}): {}", name_for_log(state), result.duration_ms, comment);
  }
}

std::vector<std::size_t> listeners_in(const Graph& graph) {
  std::vector<std::size_t> listeners = graph.run_order;
  std::erase_if(listeners, [&](std::size_t node) { return graph.nodes[node].listens_to.empty(); });
  return listeners;
}

class Runner {
 public:
  Runner(Context& context, const Graph& graph, const RunOptions& options)
      : context_(context),
        graph_(graph),
        options_(options),
        results_(graph.nodes.size()),
        outer_run_(context.cache<CurrentRun>().set_view({&graph, &report_, listeners_in(graph)})) {}
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner() {
    context_.cache<CurrentRun>().set_view(outer_run_);
    turn_ = outer_turn_;
  }

  Value run() {
    const bool fails_hard = context_.config().flag("failhard");
    std::size_t first_unserved = 0;
    bool is_told_to_end = false;
    for (std::size_t number = 0; number < graph_.run_order.size(); ++number) {
      const std::size_t node = graph_.run_order[number];
      if (!stopped_ && !is_told_to_end && options_.may_start)
        is_told_to_end = !options_.may_start(graph_.state_of(node));
      // States whose work is done already still report it.
      if (is_told_to_end && number >= first_unserved) stopped_ = true;
      if (stopped_) break;
      turn_ = {&graph_, &results_, number, !fails_hard && tasks_.empty() && deferred_.empty()};
      take_turn(node);
      first_unserved = std::max(first_unserved, number + 1 + turn_.served);
    }
    turn_ = {};
    while (!tasks_.empty()) wait_for_a_task();
    call_listeners();
    return std::move(report_);
  }

 private:
  /// A `parallel` state at work in a process of its own.
  struct Task {
    std::size_t node;
    os::ForkedTask process;
  };

  bool is_parallel(std::size_t node) const {
    return !graph_.nodes[node].is_dry_run && graph_.state_of(node).arguments.get("parallel").truthy();
  }

  bool is_ready(std::size_t node) const {
    const std::vector<Edge>& needs = graph_.nodes[node].needs;
    const std::int64_t most_tasks = is_parallel(node) ? context_.config().integer("state_max_parallel") : 0;
    return (most_tasks <= 0 || std::ssize(tasks_) < most_tasks) &&
           std::all_of(needs.begin(), needs.end(), [&](const Edge& edge) { return results_[edge.node].has_value(); });
  }

  /// An ordinary state waits for the parallel ones that it needs; a parallel one lets later states go ahead.
  void take_turn(std::size_t node) {
    if (is_parallel(node) && !is_ready(node)) {
      deferred_.push_back(node);
      return;
    }
    while (!tasks_.empty() && !stopped_ && !is_ready(node)) wait_for_a_task();
    if (!stopped_) start(node);
  }

  os::Timed time(const LowState& state) {
    return {os::Work::state, [&] { return timeline_label(context_, state); }};
  }

  void tell_of_start(const LowState& state) {
    const auto& tell = context_.cache<CurrentRun>().on_start;
    if (!tell) return;
    const std::size_t total = graph_.states.size();
    tell((state.arguments.get("no_log").truthy() ? masked(state.id) : state.id).str(), state.full_function(),
         std::min(report_.size() + 1, total), total);
  }

  void start(std::size_t node) {
    tell_of_start(graph_.state_of(node));
    Verdict verdict = judge_requisites(graph_, node, results_);
    if (verdict.skipped) {
      if (const Result* cause = failed_dry_run(node)) verdict.skipped->fail(cause->outcome.comment);
      finish(node, {.outcome = std::move(*verdict.skipped), .started = os::unix_time(), .ran = false});
    } else if (graph_.nodes[node].is_dry_run) {
      const os::Timed timed = time(graph_.state_of(node));
      finish(node, call_state(context_, graph_.state_of(node), true));
    } else if (is_parallel(node)) {
      const auto work = [&] {
        return formats::write_msgpack(pack(call(node, verdict)), formats::MsgpackDialect::typed);
      };
      tasks_.push_back({node, os::ForkedTask(work)});
      reserve_place(graph_.state_of(node));
    } else {
      finish(node, call(node, verdict));
    }
  }

  /// It fails the states that have this one as their `prereq`, and through them this one, so it is the real cause.
  const Result* failed_dry_run(std::size_t state) const {
    for (std::size_t node = graph_.states.size(); node < graph_.nodes.size(); ++node) {
      if (graph_.nodes[node].state == state && results_[node] && results_[node]->failed()) return &*results_[node];
    }
    return nullptr;
  }

  Result call(std::size_t node, const Verdict& verdict) {
    const LowState& state = graph_.state_of(node);
    const os::Timed timed = time(state);
    log_start(state);
    Result own = call_state(context_, state, options_.dry_run);
    const bool has_reacted = own.changed() && !own.force_mod_watch;
    if (verdict.triggers.empty() || has_reacted || own.skipped_by_guard || own.malformed) return own;

    Result reaction = call_mod_watch(context_, state, low_states(verdict.triggers), options_.dry_run, false);
    own.outcome.changes.update(reaction.outcome.changes);
    reaction.outcome.changes = std::move(own.outcome.changes);
    reaction.outcome.warnings.insert(reaction.outcome.warnings.begin(), own.outcome.warnings.begin(),
                                     own.outcome.warnings.end());
    reaction.started = own.started;
    reaction.duration_ms += own.duration_ms;
    return reaction;
  }

  List low_states(const std::vector<std::size_t>& nodes) const {
    List states;
    for (const std::size_t node : nodes) states.push_back(graph_.state_of(node).to_value());
    return states;
  }

  void wait_for_a_task() {
    std::vector<const os::ForkedTask*> processes;
    for (const Task& task : tasks_) processes.push_back(&task.process);
    const auto task = std::next(tasks_.begin(), static_cast<long>(os::ForkedTask::wait_for_any(processes)));
    const std::size_t node = task->node;
    Result result{.started = os::unix_time()};
    try {
      result = unpack(formats::parse_msgpack(task->process.finish(), formats::MsgpackDialect::typed));
    } catch (const Error& error) {
      result.outcome.fail(fmt::format("The parallel process failed: {}", error.message()));
    }
    tasks_.erase(task);
    context_.machine_may_have_changed();
    finish(node, std::move(result));

    for (auto waiting = deferred_.begin(); waiting != deferred_.end() && !stopped_;) {
      if (!is_ready(*waiting)) {
        ++waiting;
        continue;
      }
      start(*waiting);
      waiting = deferred_.erase(waiting);
    }
  }

  void finish(std::size_t node, Result result) {
    if (!graph_.nodes[node].is_dry_run) record(graph_.state_of(node), result, is_parallel(node));
    results_[node] = std::move(result);
  }

  /// A parallel state is numbered by when it started.
  void reserve_place(const LowState& state) { report_.set(state.tag(), report_.size()); }

  void record(const LowState& state, const Result& result, bool parallel) {
    const Value tag = state.tag();
    const Dict::Entry* reserved = report_.find_entry(tag);
    const std::int64_t number = reserved && reserved->value.is_int() ? reserved->value.as_int() : std::ssize(report_);
    const Value& entry = report_.set(tag, report_entry(state, result, number, parallel));
    log_result(state, result, entry["comment"]);
    announce(state, entry);

    const Value* failhard = state.arguments.find("failhard");
    if (result.failed() && !options_.dry_run && (failhard ? failhard->truthy() : context_.config().flag("failhard"))) {
      stopped_ = true;
    }
    if (result.ran && !options_.dry_run) reload_after(state, result);
  }

  void reload_after(const LowState& state, const Result& result) {
    const bool modules = state.arguments.get("reload_modules").truthy() && result.changed();
    if (modules) context_.machine_may_have_changed();
    if (modules && context_.services().extensions != nullptr) context_.services().extensions->reload();
    if (state.arguments.get("reload_grains").truthy() && context_.services().load_grains) {
      context_.set_grains(context_.services().load_grains(context_.config()));
    }
    if (state.arguments.get("reload_pillar").truthy() && options_.reload_pillar) options_.reload_pillar();
  }

  /// `fire_event` and `state_events`.
  void announce(const LowState& state, const Value& entry) {
    MasterLink* master = context_.services().master;
    if (!master) return;
    const Value& wanted = state.arguments.get("fire_event");
    if (!wanted.truthy() && !context_.config().flag("state_events")) return;
    if (jid_.empty()) jid_ = os::format_time(os::unix_time(), "%Y%m%d%H%M%S%f", os::Zone::utc);
    const std::string id = context_.minion_id();
    const std::string tag =
        wanted.truthy() ? fmt::format("salt/state_result/{}/{}/{}", jid_, id, wanted.is_string() ? wanted : state.name)
                        : fmt::format("salt/job/{}/prog/{}/{}", jid_, id, entry["__run_num__"]);
    Dict data{{"ret", entry}};
    if (!wanted.truthy()) data.set("len", graph_.states.size());
    try {
      master->request("_minion_event", {{"tag", tag}, {"data", data}, {"jid", jid_}});
    } catch (const Error& error) {
      log::warning("The event {} was not sent: {}", tag, error.message());
    }
  }

  /// They have no requisites among themselves, so `order` alone decides.
  void call_listeners() {
    std::vector<std::size_t> listeners = listeners_in(graph_);
    const auto order = [&](std::size_t node) { return graph_.state_of(node).arguments.get("order").as_float(); };
    std::stable_sort(listeners.begin(), listeners.end(),
                     [&](auto left, auto right) { return order(left) < order(right); });
    for (const std::size_t node : listeners) {
      std::vector<std::size_t> changed;
      for (const Edge& edge : graph_.nodes[node].listens_to) {
        const std::optional<Result>& result = results_[edge.node];
        if (result && result->triggers()) changed.push_back(edge.node);
      }
      if (changed.empty() || stopped_) continue;
      LowState listener = graph_.state_of(node);
      const os::Timed timed = time(listener);
      const Result result = call_mod_watch(context_, listener, low_states(changed), options_.dry_run, true);
      listener.id = "listener_" + listener.id.str();
      listener.function = "mod_watch";
      record(listener, result, false);
    }
  }

  Context& context_;
  const Graph& graph_;
  const RunOptions& options_;
  std::vector<std::optional<Result>> results_;
  CurrentRun::View outer_run_;  // one that started this one
  Lookahead::Turn& turn_ = context_.cache<Lookahead>().turn;
  const Lookahead::Turn outer_turn_ = std::exchange(turn_, {});
  std::list<Task> tasks_;
  std::list<std::size_t> deferred_;
  Dict report_;
  std::string jid_ = context_.jid;  // of its events; outside a job, the first one makes it up
  bool stopped_ = false;            // by failhard, or from outside
};

}  // namespace

Value run_states(Context& context, const Graph& graph, const RunOptions& options) {
  return Runner(context, graph, options).run();
}

}  // namespace brine::state
