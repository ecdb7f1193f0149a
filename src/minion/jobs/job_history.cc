#include "minion/jobs/job_history.h"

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

bool holds(std::string_view lines, const std::string& line) {
  return lines.ends_with(line) || contains(lines, line + "\n");
}

/// True if old lines were dropped to make room.
bool append(std::string& lines, const std::string& line) {
  lines += line;
  const std::size_t count = std::count(lines.begin(), lines.end(), '\n');
  if (count < 2 * history_size) return false;
  std::size_t first_kept = 0;
  for (std::size_t dropped = 0; dropped < count - history_size; ++dropped)
    first_kept = lines.find('\n', first_kept + 1);
  lines.erase(0, first_kept);
  return true;
}

}  // namespace

JobHistory::JobHistory(const config::Config& config) : path_(os::join_path(config.text("cachedir"), "job_history")) {
  for (const std::string& jid : split_words(os::read_file_if_exists(path_).value_or(""))) saved_ += "\n" + jid;
}

bool JobHistory::add(const std::string& jid, bool persistent) {
  const std::string line = "\n" + jid;
  if (holds(saved_, line) || holds(unsaved_, line)) return false;
  if (persistent) {
    save(line);
  } else {
    append(unsaved_, line);
  }
  return true;
}

void JobHistory::save(const std::string& line) {
  const bool has_shrunk = append(saved_, line);
  try {
    has_shrunk ? os::write_file(path_, saved_, {.mode = 0600}) : os::append_file(path_, line);
  } catch (const Error& error) {
    log::error("{}", error.message());  // the job runs all the same: it may be the one that frees the disk
  }
}

}  // namespace brine::minion
