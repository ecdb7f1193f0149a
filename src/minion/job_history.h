#pragma once

#include <deque>
#include <string>

#include "config/config.h"

namespace brine::minion {

/// The ids of the latest jobs, kept across restarts, so that none runs twice: not when two masters publish it, and not
/// when somebody replays it.
class JobHistory {
 public:
  explicit JobHistory(const config::Config& config);

  /// False when the job has been seen. Only a job that may change something needs to be `persistent`.
  bool add(const std::string& jid, bool persistent);

 private:
  void save(const std::string& jid);

  std::string path_;
  std::deque<std::string> saved_;
  std::deque<std::string> unsaved_;
};

}  // namespace brine::minion
