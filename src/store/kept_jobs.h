#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "store/store.h"

namespace brine::store {

/// A job that is kept for one minion, which has not returned it.
struct KeptJob {
  enum class State { waiting = 0, taken = 1, cancelled = 2, declined = 3 };

  std::string minion;
  std::string jid;
  std::int64_t deadline = 0;
  State state = State::waiting;
};

/// It refers to the store, and is as cheap to make.
class KeptJobsTable {
 public:
  explicit KeptJobsTable(Store& store) : database_(store.database()) {}

  void create();
  void copy_to(Store& other);

  void add(const KeptJob& job);
  /// Only one that waits changes its state. Returns whether it did.
  bool settle(const std::string& minion, const std::string& jid, KeptJob::State state);
  void cancel_all_for(const std::string& minion);
  /// Removes those that have been returned, and those whose job has left the store.
  void remove_finished();
  /// Those that wait or were taken, and whose deadline is after `time`: by minion, and for each the oldest first.
  std::vector<KeptJob> due(std::int64_t time);
  /// Of one job or, without a `jid`, of all.
  std::vector<KeptJob> list(const std::string& jid);

 private:
  std::vector<KeptJob> select(const char* sql, Database::Parameters parameters);

  Database& database_;
};

}  // namespace brine::store
