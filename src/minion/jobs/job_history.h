#pragma once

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
  void save(const std::string& line);

  std::string path_;
  // As in the file, each id is a line that starts with its separator, so that half of an earlier one cannot spoil it.
  std::string saved_;
  std::string unsaved_;
};

}  // namespace brine::minion
