#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace brine::minion {

/// Processes that work for the daemon and end with it, one for each name. One that fails is started again, each time
/// after a longer pause.
class Workers {
 public:
  /// Runs in the new process, and returns whether its work is done.
  using Work = std::function<bool(const std::string& name)>;

  explicit Workers(Work work) : work_(std::move(work)) {}
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  /// One that is running is started once more when it is done. One that pauses after a failure is left to.
  void start(const std::string& name);
  /// Kills it, with the programs that it runs.
  void stop(const std::string& name);
  /// Sends a signal to those that run.
  void signal(int number) const;
  void end_pauses();

  /// Notices those that have ended.
  void reap();
  /// Starts those whose time has come. Call it at wake_time(), which is on the monotonic clock.
  void advance();
  std::optional<double> wake_time() const;

 private:
  struct Worker {
    int pid = 0;
    double time = 0;  // when it started or, without a `pid`, when it will
    int failures = 0;
    bool has_more_work = false;
  };

  static void pause(Worker& worker);

  const Work work_;
  std::map<std::string, Worker> workers_;
  std::vector<int> killed_;  // and not yet reaped
};

}  // namespace brine::minion
