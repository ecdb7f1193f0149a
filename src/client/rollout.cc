#include "client/rollout.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "base/data.h"
#include "base/text.h"
#include "function/job.h"
#include "os/clock.h"
#include "os/events.h"

namespace brine::client {
namespace {

/// `http.query` reports a server that is down, or a status such as 503, only by an `error` in its answer.
bool passes_check(const Answer& answer) {
  const Value& value = answer.value;
  return !answer.failed() && !(value.is_bool() && !value.as_bool()) && !value["error"].truthy();
}

/// How often progress is told while nothing happens.
constexpr double progress_seconds = 1;

bool may_have_run(const Answer& answer) {
  using enum Answer::Silence;
  return answer.silence == none || answer.silence == unreachable || answer.silence == vanished ||
         answer.silence == idle;
}

std::string complaint_about_undo(const Answer& answer) {
  if (answer.is_silent()) return "it does not answer";
  if (answer.value.is_string() && contains(answer.value.as_string(), "'state.undo' is not available")) {
    return "it runs Salt or an older Brine, which cannot undo";
  }
  if (!answer.value.is_dict()) return join(to_strings(answer.value), "\n");
  Strings failures;
  for (const auto& [tag, result] : answer.value.as_dict()) {
    if (result["result"].same_as(false)) failures.push_back(result["comment"].str());
  }
  return join(failures, "\n");
}

class Rollout {
 public:
  Rollout(Client& client, const Job& job, const RolloutPlan& plan, Patience patience, const RolloutListener& listener)
      : follower_(client, patience), job_(job), plan_(plan), listener_(listener) {}

  RolloutResult run(const RollCall& roll) {
    result_.matched = !roll.up.empty() || !roll.down.empty();
    waiting_.assign(roll.up.begin(), roll.up.end());
    reachable_ = roll.up.size();
    total_ = reachable_ + roll.down.size();
    for (const Answer& answer : roll.down) {
      if (listener_.down) listener_.down(answer);
      result_.not_reached.push_back(answer.id);
      count_failure(1);
    }
    open_step();
    try {
      while (advance()) wait();
    } catch (const Error& error) {
      stop(error.message());
    }
    result_.not_reached.insert(result_.not_reached.end(), waiting_.begin(), waiting_.end());
    result_.not_reached = sorted(std::move(result_.not_reached));
    for (const auto& [id, jid] : running_) result_.unfinished.push_back(id);
    return std::move(result_);
  }

 private:
  bool is_last_step() const { return step_ + 1 == plan_.steps.size(); }

  void open_step() {
    const double opening = step_ == 0 ? 0 : os::monotonic_time() + plan_.wait_seconds;
    places_.assign(std::min(plan_.steps[step_].of(reachable_), waiting_.size()), opening);
  }

  void stop(std::string reason) {
    if (result_.stop_reason.empty()) result_.stop_reason = std::move(reason);
    result_.retcode = std::max(result_.retcode, 1);
  }

  bool may_start() const { return result_.stop_reason.empty() && !waiting_.empty(); }

  /// Starts whoever may start. False when there is nothing left to wait for.
  bool advance() {
    if (may_start() && places_.empty() && running_.empty()) {
      if (is_last_step()) {
        stop("every place is held by a minion that did not pass the check");
      } else {
        ++step_;
        open_step();
      }
    }
    Strings ids;
    for (; may_start() && ids.size() < waiting_.size() && !places_.empty() && places_.front() <= os::monotonic_time();
         places_.pop_front()) {
      ids.push_back(waiting_[ids.size()]);
    }
    if (!ids.empty()) start(ids);
    if (listener_.progress) listener_.progress({done_, failed_, running_.size(), waiting_.size(), follower_.states()});
    return interrupts_ < 2 && (may_start() || !running_.empty());
  }

  void start(const Strings& ids) {
    if (listener_.started) listener_.started(ids);
    const auto mark_sent = [&] {
      waiting_.erase(waiting_.begin(), waiting_.begin() + static_cast<std::ptrdiff_t>(ids.size()));
      for (const std::string& id : ids) running_[id];
    };
    try {
      const std::string jid = follower_.start(job_.for_minions(ids)).jid;
      mark_sent();
      for (const std::string& id : ids) expect(id, jid);
    } catch (const MasterUnreachable&) {
      mark_sent();  // it may have published the job before it went, so resuming must leave these out
      throw;
    }
  }

  void expect(const std::string& id, const std::string& jid) {
    running_[id] = jid;
    if (!jid.empty()) return;
    if (listener_.down) listener_.down({.id = id, .silence = Answer::Silence::unaccepted});
    finish(id, 1, false);
  }

  void wait() {
    double seconds = progress_seconds;
    if (may_start() && !places_.empty()) seconds = std::min(seconds, places_.front() - os::monotonic_time());
    if (follower_.is_idle()) {
      os::wait_readable({listener_.interrupt}, seconds);
    } else if (const auto answer = follower_.next(seconds, listener_.interrupt)) {
      take(*answer);
    }
    if (os::wait_readable({listener_.interrupt}, 0)[0]) {
      listener_.take_interrupt();
      ++interrupts_;
      stop("it was interrupted");
    }
  }

  void take(const Answer& answer) {
    const auto expected = running_.find(answer.id);
    if (expected == running_.end() || expected->second != answer.jid) return;
    if (const auto undoing = undoing_.extract(answer.id)) {
      if (listener_.undone) listener_.undone(answer, complaint_about_undo(answer));
      return release(answer.id, undoing.mapped());
    }
    if (const auto checking = checking_.extract(answer.id)) {
      const bool passed = passes_check(answer);
      if (!passed && listener_.check_failed) listener_.check_failed(answer);
      return finish(answer.id, passed ? 0 : 1, passed, checking.mapped());
    }
    if (listener_.answered) listener_.answered(answer);
    if (answer.failed() || !plan_.check) {
      return finish(answer.id, std::abs(answer.retcode), !plan_.check, may_have_run(answer) ? answer.jid : "");
    }
    checking_[answer.id] = answer.jid;
    expect(answer.id, follower_.start(plan_.check->for_minions({answer.id})).jid);
  }

  /// `jid` is that of the job, where the minion may have run it.
  void finish(const std::string& id, int retcode, bool frees_place, const std::string& jid = "") {
    if (retcode == 0) {
      ++done_;
      return release(id, frees_place);
    }
    count_failure(retcode);
    if (!waiting_.empty() && plan_.failhard) stop(fmt::format("'{}' failed, and failhard is set", id));
    if (!waiting_.empty() && !is_last_step()) {
      stop(fmt::format("'{}' failed in step {}, so the rollout does not widen", id, step_ + 1));
    }
    if (!plan_.undo_on_fail || jid.empty()) return release(id, frees_place);
    start_undo(id, jid, frees_place);
  }

  /// The minion keeps its place until it is back.
  void start_undo(const std::string& id, const std::string& jid, bool frees_place) {
    const Dict keywords{{"jid", jid}, {"queue", true}, {"missing_ok", true}, {"test", false}};
    const Job undo{.function = "state.undo", .arguments = to_job_arguments({.keywords = keywords})};
    undoing_[id] = frees_place;
    running_[id] = follower_.start(undo.for_minions({id})).jid;
    if (running_[id].empty()) take({.id = id, .jid = "", .silence = Answer::Silence::unaccepted});
  }

  void release(const std::string& id, bool frees_place) {
    running_.erase(id);
    if (frees_place && is_last_step()) places_.push_back(os::monotonic_time() + plan_.wait_seconds);
  }

  void count_failure(int retcode) {
    ++failed_;
    result_.retcode = std::max(result_.retcode, retcode);
    if (plan_.max_fail && failed_ >= plan_.max_fail->of(total_) && !waiting_.empty()) {
      stop(fmt::format("{} of {} minions failed, which reaches --max-fail", failed_, total_));
    }
  }

  JobFollower follower_;
  const Job& job_;
  const RolloutPlan& plan_;
  const RolloutListener& listener_;

  std::deque<std::string> waiting_;
  std::map<std::string, std::string> running_;   // id to the jid that it owes an answer to
  std::map<std::string, std::string> checking_;  // id to the jid of the job itself
  std::map<std::string, bool> undoing_;          // id to whether its place is then free
  std::deque<double> places_;                    // when each free place opens
  std::size_t step_ = 0;
  std::size_t reachable_ = 0;
  std::size_t total_ = 0;
  std::size_t done_ = 0;
  std::size_t failed_ = 0;
  int interrupts_ = 0;
  RolloutResult result_;
};

}  // namespace

Quota Quota::parse(std::string_view text) {
  text = strip(text);
  const bool is_percent = text.ends_with('%');
  const auto amount = parse_float(is_percent ? text.substr(0, text.size() - 1) : text);
  constexpr double max_count = 1e9;
  if (!amount || !(*amount >= 0 && *amount <= (is_percent ? 100 : max_count)) ||
      (!is_percent && *amount != std::floor(*amount))) {
    throw Error("'{}' is neither a number of minions such as 10 nor a share such as 25%", text);
  }
  return {*amount, is_percent};
}

std::size_t Quota::of(std::size_t total) const {
  return std::max<std::size_t>(
      static_cast<std::size_t>(is_percent ? amount * static_cast<double>(total) / 100 : amount), 1);
}

std::vector<Quota> RolloutPlan::parse_steps(std::string_view text) {
  std::vector<Quota> steps;
  for (const std::string& step : split(text, ",")) {
    steps.push_back(Quota::parse(step));
    if (steps.back().amount == 0) throw Error("A batch must hold at least one minion, not '{}'", step);
  }
  return steps;
}

RollCall call_roll(Client& client, const Job& job, Patience patience, std::size_t subset) {
  JobFollower follower(client, patience);
  follower.start_ping(job);
  RollCall roll;
  for (const auto& [id, answer] : follower.collect())
    answer.is_silent() ? roll.down.push_back(answer) : roll.up.push_back(id);
  if (subset == 0 || roll.up.empty()) return roll;
  RollCall chosen;
  std::sample(roll.up.begin(), roll.up.end(), std::back_inserter(chosen.up), subset, std::random_device());
  return chosen;
}

RolloutResult run_rollout(Client& client, const Job& job, const RolloutPlan& plan, Patience patience,
                          const RolloutListener& listener, std::size_t subset) {
  return Rollout(client, job, plan, patience, listener).run(call_roll(client, job, patience, subset));
}

}  // namespace brine::client
