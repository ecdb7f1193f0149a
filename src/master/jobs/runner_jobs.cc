#include "master/jobs/runner_jobs.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "client/runner_process.h"
#include "messages/runner_job.h"
#include "os/daemon.h"
#include "wire/names.h"

namespace brine::master {
namespace {

/// What both events of a runner say.
Dict describe_call(const Job& job) {
  Args arguments = to_args(job.arguments);
  if (!arguments.keywords.empty()) arguments.positional.emplace_back(std::move(arguments.keywords));
  return {{"fun", job.function}, {"jid", job.jid}, {"user", job.user}, {"fun_args", std::move(arguments.positional)}};
}

}  // namespace

RunnerJobs::RunnerJobs(config::Config config, Recorder& recorder, EventBus& events)
    : config_(std::move(config)), recorder_(recorder), events_(events) {}

Job RunnerJobs::record(Job job) {
  if (!is_runner_job(job)) throw Error("'{}' does not name a runner", job.function);
  job.target = config_.get("id");
  job.target_type = "list";
  job.pid.reset();
  store::JobRecord record{std::move(job), {config_.text("id")}};
  if (config_.flag("runner_returns")) {
    recorder_.write([&](store::Store& store) { add_with_new_jid(store, record); });
  } else {
    record.job.jid = wire::make_jid();
  }
  events_.fire(runner_tag(record.job) + "/new", describe_call(record.job));
  return std::move(record.job);
}

std::string RunnerJobs::submit(Order order) {
  if (const auto waiting = static_cast<std::int64_t>(waiting_count());
      waiting >= std::max<std::int64_t>(config_.integer("runner_queue_max"), 1)) {
    throw Error("{} is not started, because {} runners wait already; see runner_queue_max", order.job.function,
                waiting);
  }
  order.job = record(std::move(order.job));
  std::string jid = order.job.jid;
  const std::lock_guard lock(mutex_);
  if (stopped_) {
    conclude(order, {"The master stopped before the runner started"});
  } else {
    waiting_.push_back(std::move(order));
    start_waiting();
  }
  return jid;
}

Job RunnerJobs::adopt(Job job, int pid) {
  job = record(std::move(job));
  if (pid > 0) job.pid = pid;
  const std::lock_guard lock(mutex_);
  running_.emplace(job.jid, Order{job});
  return job;
}

/// With the lock held.
void RunnerJobs::start_waiting() {
  const auto is_at_work = [this](const auto& child) { return running_.contains(child.second); };
  const std::int64_t limit = std::max<std::int64_t>(config_.integer("runner_processes_max"), 1);
  while (!waiting_.empty() && std::ranges::count_if(children_, is_at_work) < limit) {
    Order order = std::move(waiting_.front());
    waiting_.pop_front();
    try {
      order.job.pid = client::RunnerProcess({handed_, order.job}).pid();
    } catch (const Error& error) {
      conclude(order, {"The runner did not start: " + error.message()});
      continue;
    }
    const std::string& jid = children_[*order.job.pid] = order.job.jid;
    running_.emplace(jid, std::move(order));
  }
}

/// It never waits for the store. The event follows the return, so that whoever hears it can look the job up.
void RunnerJobs::conclude(const Order& order, const Result& result) {
  const Job& job = order.job;
  if (order.done) order.done(result);
  Dict data = describe_call(job);
  data.update({{"_stamp", event_stamp()}, {"return", result.value}, {"success", result.success}});
  const JobReturn returned{job.jid, config_.text("id"), data, result.success ? 0 : 1, result.success};
  const std::string packed = store::pack(returned.to_load());
  if (std::ssize(packed) > config_.integer("max_event_size")) data.set("return", "VALUE_TRIMMED");
  const auto announce = [&events = events_, event = Event{runner_tag(job) + "/ret", std::move(data)}](
                            const std::string&) { events.fire(event); };

  if (!config_.flag("runner_returns")) return announce("");
  const auto write = [jid = job.jid, id = returned.minion, packed](store::Store& store) {
    store.add_return(jid, id, packed, store_time());
  };
  if (recorder_.submit({write, packed.size(), announce})) return;
  log::error("The result of job {} is not kept, because the store has no room for it now", job.jid);
  announce("");
}

void RunnerJobs::finish(const Job& job, const Result& result) {
  if (!wire::is_valid_jid(job.jid) || !is_runner_job(job)) throw Error("That is not the job of a runner");
  const std::lock_guard lock(mutex_);
  const auto known = running_.extract(job.jid);
  conclude(known ? known.mapped() : Order{job}, result);
  start_waiting();
}

void RunnerJobs::lose(const std::string& jid, const std::string& cause) {
  const std::lock_guard lock(mutex_);
  const auto known = running_.extract(jid);
  if (!known) return;
  log::info("Job {} ({}): {}", jid, known.mapped().job.function, cause);
  conclude(known.mapped(), {cause});
  start_waiting();
}

bool RunnerJobs::cancel(const std::string& jid) {
  const std::lock_guard lock(mutex_);
  const auto order = std::ranges::find_if(waiting_, [&](const Order& each) { return each.job.jid == jid; });
  if (order == waiting_.end()) return false;
  conclude(*order, {"The runner was cancelled before it started"});
  waiting_.erase(order);
  return true;
}

std::optional<RunnerJobs::Order> RunnerJobs::find_running(const std::string& jid) const {
  const std::lock_guard lock(mutex_);
  const auto found = running_.find(jid);
  return found == running_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<Job> RunnerJobs::active() const {
  const std::lock_guard lock(mutex_);
  std::vector<Job> jobs;
  for (const auto& [jid, order] : running_) jobs.push_back(order.job);
  for (const Order& order : waiting_) jobs.push_back(order.job);
  return jobs;
}

std::size_t RunnerJobs::waiting_count() const {
  const std::lock_guard lock(mutex_);
  return waiting_.size();
}

config::Config RunnerJobs::settings() const {
  const std::lock_guard lock(mutex_);
  return handed_;
}

void RunnerJobs::replace_settings(config::Config config) {
  const std::lock_guard lock(mutex_);
  handed_ = std::move(config);
}

void RunnerJobs::reap() {
  std::map<std::string, int> statuses;
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(children_, [&](const auto& child) {
      const auto status = os::reap_child(child.first, false);
      if (status) statuses.emplace(child.second, *status);
      return status.has_value();
    });
  }
  for (const auto& [jid, status] : statuses) {
    lose(jid, status < 0 ? fmt::format("The runner was ended by signal {} before it finished", -status)
                         : "The runner's process ended without a result; see the master's log");
  }
}

void RunnerJobs::stop() {
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  for (const Order& order : std::exchange(waiting_, {}))
    conclude(order, {"The master stopped before the runner started"});
  for (auto& [jid, order] : running_) {
    if (order.done) std::exchange(order.done, nullptr)({"The master stopped while the runner ran"});
  }
}

}  // namespace brine::master
