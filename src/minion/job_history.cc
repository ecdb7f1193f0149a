#include "minion/job_history.h"

#include <algorithm>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "os/files.h"
#include "os/journal.h"
#include "os/path.h"
#include "os/write.h"

namespace brine::minion {
namespace {

/// At least this many of each kind are remembered.
constexpr std::size_t history_size = 1000;

}  // namespace

JobHistory::JobHistory(const config::Config& config) : path_(os::join_path(config.text("cachedir"), "job_history")) {
  for (std::string& jid : split_words(os::read_file_if_exists(path_).value_or(""))) saved_.push_back(std::move(jid));
}

bool JobHistory::add(const std::string& jid, bool persistent) {
  const auto has_it = [&](const auto& jids) { return std::find(jids.rbegin(), jids.rend(), jid) != jids.rend(); };
  if (has_it(saved_) || has_it(unsaved_)) return false;
  if (persistent) {
    save(jid);
    return true;
  }
  unsaved_.push_back(jid);
  if (unsaved_.size() > history_size) unsaved_.pop_front();
  return true;
}

void JobHistory::save(const std::string& jid) {
  saved_.push_back(jid);
  try {
    // A line starts with its separator, so that half of an earlier one cannot spoil it.
    if (saved_.size() < 2 * history_size) return os::append_file(path_, "\n" + jid);
    saved_.erase(saved_.begin(), saved_.end() - history_size);
    os::write_file(path_, join({saved_.begin(), saved_.end()}, "\n"), {.mode = 0600});
  } catch (const Error& error) {
    log::error("{}", error.message());  // the job runs all the same: it may be the one that frees the disk
  }
}

}  // namespace brine::minion
