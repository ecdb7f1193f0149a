#include "minion/workers.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>

#include "base/error.h"
#include "base/log.h"
#include "os/clock.h"
#include "os/daemon.h"
#include "os/process.h"

namespace brine::minion {
namespace {

constexpr double longest_pause_seconds = 120;

/// It may not lead its group yet.
void kill_with_group(int pid) {
  ::kill(pid, SIGKILL);
  ::kill(-pid, SIGKILL);
}

}  // namespace

Workers::~Workers() {
  for (const auto& [name, worker] : workers_) {
    if (worker.pid != 0) kill_with_group(worker.pid);
  }
}

void Workers::start(const std::string& name) { workers_[name].has_more_work = true; }

void Workers::stop(const std::string& name) {
  const auto worker = workers_.extract(name);
  if (!worker || worker.mapped().pid == 0) return;
  kill_with_group(worker.mapped().pid);
  killed_.push_back(worker.mapped().pid);
}

void Workers::signal(int number) const {
  for (const auto& [name, worker] : workers_) {
    if (worker.pid != 0) ::kill(worker.pid, number);
  }
}

void Workers::end_pauses() {
  for (auto& [name, worker] : workers_) {
    if (worker.pid == 0) worker = {};
  }
}

void Workers::pause(Worker& worker) {
  const double now = os::monotonic_time();
  if (now - worker.time > longest_pause_seconds) worker.failures = 0;
  worker.time = now + std::min(std::exp2(worker.failures++), longest_pause_seconds);
}

void Workers::reap() {
  std::erase_if(killed_, [](int pid) { return os::reap_child(pid, false).has_value(); });
  for (auto entry = workers_.begin(); entry != workers_.end();) {
    auto& [name, worker] = *entry;
    const auto status = worker.pid != 0 ? os::reap_child(worker.pid, false) : std::nullopt;
    if (status && *status < 0) {
      log::error("The process for '{}' was ended by signal {}, and will be started again", name, -*status);
      ::kill(-worker.pid, SIGKILL);
    }
    if (status) worker.pid = 0;
    if (status && *status != 0) pause(worker);
    entry = status == 0 && !worker.has_more_work ? workers_.erase(entry) : std::next(entry);
  }
}

void Workers::advance() {
  for (auto& [name, worker] : workers_) {
    if (worker.pid != 0 || worker.time > os::monotonic_time()) continue;
    worker.time = os::monotonic_time();
    worker.has_more_work = false;
    try {
      worker.pid = os::fork_session([this, &name = name, daemon = os::process_id()] {
        ::prctl(PR_SET_PDEATHSIG, SIGKILL);
        return ::getppid() == daemon && work_(name) ? EXIT_SUCCESS : EXIT_FAILURE;
      });
    } catch (const Error& error) {
      log::error("{}", error.message());
      pause(worker);
    }
  }
}

std::optional<double> Workers::wake_time() const {
  std::optional<double> earliest;
  for (const auto& [name, worker] : workers_) {
    if (worker.pid == 0) earliest = std::min(earliest.value_or(worker.time), worker.time);
  }
  return earliest;
}

}  // namespace brine::minion
