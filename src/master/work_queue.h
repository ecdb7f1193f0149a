#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <mutex>
#include <string>
#include <thread>

namespace brine::master {

/// A bounded queue with threads of its own, which start when there is work for them.
class WorkQueue {
 public:
  struct Limits {
    std::size_t threads = 1;
    std::size_t bytes = 0;
    double wait_seconds = 0;  // older work is dropped, because its sender has given up; 0: never
    double run_seconds = 0;   // 0: no limit
  };

  struct Task {
    std::function<void()> run;
    std::size_t bytes = 0;
    /// Called from abandon_overdue() when `run` takes too long. `run` goes on, and another thread takes its place.
    std::function<void()> overdue{};
    /// Called in place of `run` when the task has waited too long.
    std::function<void()> expired{};
  };

  WorkQueue(std::string name, Limits limits) : name_(std::move(name)), limits_(limits) {}
  /// Drops what waits, and waits for what runs.
  ~WorkQueue();

  const std::string& name() const { return name_; }
  /// False when the queue is full.
  bool submit(Task task);
  std::size_t depth() const;
  void abandon_overdue();
  /// While it is paused, no waiting task starts.
  void set_paused(bool paused);

 private:
  struct Entry {
    Task task;
    double since;
    bool abandoned = false;
  };

  void add_thread_if_needed();
  void work();

  const std::string name_;
  const Limits limits_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Entry> waiting_;
  std::list<Entry> running_;
  std::size_t bytes_ = 0;
  std::size_t abandoned_ = 0;
  bool paused_ = false;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace brine::master
