#pragma once

#include <optional>
#include <string>

#include "cli/return_report.h"
#include "client/rollout.h"

namespace brine::cli {

/// -b and its relatives, and the rollout that they ask for.
class RolloutFlags {
 public:
  explicit RolloutFlags(CommandLine& line);

  /// Whether the job is to be rolled out. `count_minions` is called only under --batch-safe-limit.
  bool is_wanted(const std::function<std::size_t()>& count_minions);

  struct Run {
    client::Client& client;
    const Job& job;
    client::Patience patience;
    std::size_t subset;
    ReturnReport& report;
    const Printer* announcer;  // null: do not say who starts
    /// The command line that runs the same job on these minions.
    std::function<std::string(const Strings& ids)> resume_command;
  };

  /// Gives the exit status.
  int run(const Run& run) const;
  /// The runner with which the master carries out the same rollout.
  Job as_runner(const Job& job, client::Patience patience, std::size_t subset) const;

 private:
  client::RolloutPlan plan() const;

  CommandLine& line_;
  std::string size_;
  std::optional<double> wait_;
  bool failhard_ = false;
  bool undo_on_fail_ = false;
  std::string max_fail_;
  std::string check_;
  std::optional<double> safe_limit_;
  std::string safe_size_ = "8";
};

}  // namespace brine::cli
