#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "config/config.h"
#include "messages/job.h"

namespace brine::minion {

/// The state that a job is in. It lies in memory that the job shares with its daemon, so telling costs no system call.
/// A reader may see parts of two states.
class StateNote {
 public:
  StateNote();

  void write(std::string_view id, std::string_view function, std::size_t number, std::size_t total);
  /// None before the first state.
  Value read() const;

 private:
  struct Page;

  std::shared_ptr<Page> page_;
};

/// The jobs that run in processes of their own. Each holds a lock on a file that describes it, so a daemon that starts
/// later knows which are still running, and which died without a return.
class JobProcesses {
 public:
  /// Runs in the job's process, and must have delivered the return when it ends.
  using Work = std::function<void(const Job& job, StateNote& note)>;
  using LossHandler = std::function<void(const Job& job, std::string cause)>;

  JobProcesses(const config::Config& config, Work work, LossHandler on_lost);

  /// At once, or when `process_count_max` allows.
  void start(Job job);
  /// Notices the jobs that have ended.
  void reap();
  /// Whether any that an earlier daemon started are left. Their end raises no signal here.
  bool has_orphans() const { return !orphans_.empty(); }
  /// Each job, with its `pid` once it has one, and with the `state` that it is in.
  std::vector<Job> list() const;
  /// Removes a job that has not started.
  bool cancel(const std::string& jid);
  /// Reports every job that has not started as lost.
  void cancel_all();

 private:
  struct Child {
    Job job;
    StateNote note;
  };

  std::string record_path(const Job& job) const;
  void adopt_orphans();
  void launch(Job job);
  void conclude(const Job& job, std::string cause);

  const std::string folder_;
  const std::int64_t limit_;
  const Work work_;
  const LossHandler on_lost_;
  std::map<int, Child> children_;
  std::vector<Job> orphans_;
  std::deque<Job> waiting_;
};

}  // namespace brine::minion
