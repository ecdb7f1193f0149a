#include "master/work_queue.h"

#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "os/clock.h"

namespace brine::master {
namespace {

/// What a task is taken to hold besides its data.
constexpr std::size_t task_overhead = 1024;
/// How many threads may be stuck in overdue tasks before no more take their place.
constexpr std::size_t max_replacements = 64;

}  // namespace

WorkQueue::~WorkQueue() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

bool WorkQueue::submit(Task task) {
  {
    const std::lock_guard lock(mutex_);
    task.bytes += task_overhead;
    if (stopping_ || (!waiting_.empty() && bytes_ + task.bytes > limits_.bytes)) return false;
    bytes_ += task.bytes;
    waiting_.push_back({std::move(task), os::monotonic_time()});
    add_thread_if_needed();
  }
  changed_.notify_one();
  return true;
}

std::size_t WorkQueue::depth() const {
  const std::lock_guard lock(mutex_);
  return waiting_.size();
}

void WorkQueue::set_paused(bool paused) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(paused_, paused) && !paused) changed_.notify_all();
}

void WorkQueue::add_thread_if_needed() {
  const std::size_t allowed = limits_.threads + std::min(abandoned_, max_replacements);
  if (threads_.size() < std::min(allowed, running_.size() + waiting_.size())) threads_.emplace_back([this] { work(); });
}

void WorkQueue::abandon_overdue() {
  if (limits_.run_seconds <= 0) return;
  std::vector<std::function<void()>> notices;
  {
    const std::lock_guard lock(mutex_);
    for (Entry& entry : running_) {
      if (entry.abandoned || os::monotonic_time() - entry.since < limits_.run_seconds) continue;
      entry.abandoned = true;
      ++abandoned_;
      if (entry.task.overdue) notices.push_back(entry.task.overdue);
      add_thread_if_needed();
    }
  }
  for (const auto& notice : notices) notice();
}

void WorkQueue::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return stopping_ || (!waiting_.empty() && !paused_); });
    if (stopping_) return;
    Entry next = std::move(waiting_.front());
    waiting_.pop_front();
    bytes_ -= next.task.bytes;
    const double now = os::monotonic_time();
    if (limits_.wait_seconds > 0 && now - next.since > limits_.wait_seconds) {
      if (!next.task.expired) continue;
      next.task = {std::move(next.task.expired)};
    }

    const auto entry = running_.insert(running_.end(), {std::move(next.task), now});
    lock.unlock();
    try {
      entry->task.run();
    } catch (const std::exception& error) {
      log::error("Work in the {} queue failed: {}", name_, describe(error));
    }
    lock.lock();
    if (entry->abandoned) --abandoned_;
    running_.erase(entry);
  }
}

}  // namespace brine::master
