#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "messages/job.h"
#include "messages/job_return.h"
#include "store/store.h"

namespace brine::changes {

/// Makes the tables that a Record is written to, if the store lacks them. Call it in a transaction.
void make_tables(store::Store& store);

/// Finds the jobs of returns. A job's returns come together, so it remembers the last.
class JobFinder {
 public:
  /// Null when the store has no such job. It lasts until the next call.
  const Job* find(store::Store& store, const std::string& jid);

 private:
  std::optional<Job> last_;
};

/// What one return adds to the history and does to its minion's standing. All the reading of the return is done when
/// this is made, so that the transaction only writes, and cannot fail for what a minion sent.
class Record {
 public:
  /// `returned` has its minion and its job's id.
  explicit Record(const JobReturn& returned);

  std::size_t bytes() const;
  /// In a transaction, with the time at which the return was stored. Writing it again changes nothing.
  void write(store::Store& store, JobFinder& jobs, std::int64_t time) const;

 private:
  /// Of one run.
  struct Part {
    std::string function;
    // For the history, unless `changes` is empty.
    std::string changes{};  // packed
    Strings names{};
    std::string timing_digest{};
    // For the standing, unless `verdict` is empty.
    std::string verdict{};
    std::string findings{};  // packed
    bool has_errors = false;
    Strings changed_ids{};
    Strings pending_ids{};
  };

  bool add_to_history(store::Store& store, const Job* job, std::size_t index, std::int64_t time) const;
  void update_standing(store::Store& store, const Part& part, std::int64_t time) const;

  std::string minion_;
  std::string jid_;
  std::string schedule_;
  std::string caller_;
  std::vector<Part> parts_;
};

}  // namespace brine::changes
