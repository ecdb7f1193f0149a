#pragma once

#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "config/config.h"
#include "master/event_bus.h"
#include "master/recorder.h"
#include "messages/job.h"

namespace brine::master {

/// The runners that are under way. None runs inside the master: each is a `salt-run`, which the master has started or
/// which has made itself known. Here they become jobs, with events and a place in the job cache. Threads may share it.
class RunnerJobs {
 public:
  struct Result {
    Value value;
    bool success = false;
  };

  struct Order {
    Job job;  // a runner_job(), with its user
    /// What restricts the jobs that it publishes for that user.
    std::optional<List> rules{};
    std::function<void(const Result&)> done{};
  };

  RunnerJobs(config::Config config, Recorder& recorder, EventBus& events);

  /// Starts its process, at once or when `runner_processes_max` allows, and gives its id. Throws when too many wait.
  std::string submit(Order order);
  /// For a process that somebody else has started. Gives the job as it was recorded.
  Job adopt(Job job, int pid);
  /// Also takes the result of a job that an earlier master started.
  void finish(const Job& job, const Result& result);
  /// Fails a job, unless it has finished.
  void lose(const std::string& jid, const std::string& cause);
  /// Fails a job that has not started. Returns whether there was one.
  bool cancel(const std::string& jid);

  std::optional<Order> find_running(const std::string& jid) const;
  /// Those that run, and those that wait.
  std::vector<Job> active() const;
  std::size_t waiting_count() const;

  /// The settings that runners are handed.
  config::Config settings() const;
  void replace_settings(config::Config config);

  /// Notices the processes that have ended. Call it every second or so.
  void reap();
  /// Fails the jobs that wait, and takes no more. Those that run go on, and report to the next master.
  void stop();

 private:
  Job record(Job job);
  void start_waiting();
  void conclude(const Order& order, const Result& result);

  const config::Config config_;
  Recorder& recorder_;
  EventBus& events_;

  mutable std::mutex mutex_;
  config::Config handed_ = config_;
  std::deque<Order> waiting_;
  std::map<std::string, Order> running_;  // by job id
  std::map<int, std::string> children_;   // the job ids of the processes that have yet to be reaped
  bool stopped_ = false;
};

}  // namespace brine::master
