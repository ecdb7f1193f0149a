#include "minion/jobs/job_processes.h"

#include <sys/mman.h>

#include <algorithm>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "formats/msgpack.h"
#include "messages/fields.h"
#include "minion/jobs/spool.h"
#include "os/daemon.h"
#include "os/files.h"
#include "os/journal.h"
#include "os/path.h"
#include "os/write.h"

namespace brine::minion {
namespace {

constexpr std::size_t max_waiting = 1000;

/// A full disk must not stop a job, which may be the one that frees it.
void try_recording(const std::function<void()>& record) {
  try {
    record();
  } catch (const Error& error) {
    log::error("{}", error.message());
  }
}

}  // namespace

struct StateNote::Page {
  char id[256];
  char function[128];
  std::size_t number;
  std::size_t total;
};

StateNote::StateNote() {
  void* memory = ::mmap(nullptr, sizeof(Page), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) os::throw_errno("share", "memory");
  page_ = {static_cast<Page*>(memory), [](Page* page) { ::munmap(page, sizeof(Page)); }};
}

void StateNote::write(std::string_view id, std::string_view function, std::size_t number, std::size_t total) {
  Page fresh{.id = {}, .function = {}, .number = number, .total = total};
  id.copy(fresh.id, sizeof fresh.id - 1);
  function.copy(fresh.function, sizeof fresh.function - 1);
  *page_ = fresh;
}

Value StateNote::read() const {
  const Page seen = *page_;  // the last byte of each text is always 0
  if (seen.number == 0) return {};
  return Dict{{"id", to_valid_utf8(seen.id)},
              {"function", to_valid_utf8(seen.function)},
              {"number", seen.number},
              {"total", seen.total}};
}

JobProcesses::JobProcesses(const config::Config& config, Work work, LossHandler on_lost)
    : folder_(private_cache_folder(config, "running")),
      limit_(config.integer("process_count_max")),
      work_(std::move(work)),
      on_lost_(std::move(on_lost)) {
  adopt_orphans();
}

std::string JobProcesses::record_path(const Job& job) const { return os::join_path(folder_, job.jid); }

void JobProcesses::adopt_orphans() {
  for (const std::string& jid : os::list_directory(folder_)) {
    try {
      orphans_.push_back(Job::from_load(formats::parse_msgpack(os::read_file(os::join_path(folder_, jid)))));
    } catch (const Error&) {
      orphans_.push_back({.function = "", .jid = jid});  // its daemon died before describing it
    }
  }
}

void JobProcesses::start(Job job) {
  if (limit_ <= 0 || std::ssize(children_) < limit_) return launch(std::move(job));
  if (waiting_.size() >= max_waiting)
    return on_lost_(job, "The job did not run: too many wait under process_count_max");
  waiting_.push_back(std::move(job));
}

void JobProcesses::launch(Job job) {
  const std::string path = record_path(job);
  std::optional<os::Descriptor> record;
  try_recording([&] { record = os::lock_file(path, false); });
  try {
    StateNote note;
    const int pid = os::fork_session([&] {
      work_(job, note);
      os::remove_file(path);
      return 0;
    });
    job.pid = pid;
    children_.emplace(pid, Child{job, note});
  } catch (const Error& error) {
    return conclude(job, "The job did not run: " + error.message());
  }
  if (record) try_recording([&] { os::write_all(record->get(), formats::write_msgpack(job.to_load()), path); });
}

void JobProcesses::conclude(const Job& job, std::string cause) {
  on_lost_(job, std::move(cause));
  os::remove_file(record_path(job));
}

void JobProcesses::reap() {
  for (const auto& [pid, child] : std::map(children_)) {
    const Job& job = child.job;
    const auto status = os::reap_child(pid, false);
    if (!status) continue;
    children_.erase(pid);
    if (*status < 0) conclude(job, fmt::format("The job was ended by signal {} before it finished", -*status));
    if (*status > 0) conclude(job, "The job's process failed before it finished; see the minion's log");
  }
  std::erase_if(orphans_, [this](const Job& job) {
    if (os::is_locked(record_path(job))) return false;
    if (os::exists(record_path(job)))
      conclude(job, "The job's process ended before it finished, as when the machine restarts");
    return true;
  });
  while (!waiting_.empty() && std::ssize(children_) < limit_) {
    launch(std::move(waiting_.front()));
    waiting_.pop_front();
  }
}

std::vector<Job> JobProcesses::list() const {
  std::vector<Job> jobs = orphans_;
  for (const auto& [pid, child] : children_)
    set_given(jobs.emplace_back(child.job).other, {{"state", child.note.read()}});
  jobs.insert(jobs.end(), waiting_.begin(), waiting_.end());
  return jobs;
}

bool JobProcesses::cancel(const std::string& jid) {
  const auto job = std::find_if(waiting_.begin(), waiting_.end(), [&](const Job& one) { return one.jid == jid; });
  if (job == waiting_.end()) return false;
  on_lost_(*job, "The job was cancelled before it started");
  waiting_.erase(job);
  return true;
}

void JobProcesses::cancel_all() {
  while (!waiting_.empty()) cancel(std::string(waiting_.front().jid));
}

}  // namespace brine::minion
