#pragma once

#include <functional>
#include <optional>
#include <string>

#include "client/job_follower.h"

namespace brine::client {

/// A number of minions, or a share of them.
struct Quota {
  double amount = 1;
  bool is_percent = false;

  /// Takes "10" or "25%".
  static Quota parse(std::string_view text);
  /// Never less than one.
  std::size_t of(std::size_t total) const;
};

struct RolloutPlan {
  /// Each but the last runs that many minions, and must succeed whole. The last is a sliding window over the rest.
  std::vector<Quota> steps;
  double wait_seconds = 0;          // before a free place is given to the next minion
  bool failhard = false;            // stop at the first minion that takes the job and fails or falls silent
  std::optional<Quota> max_fail{};  // stop when this many have failed, counting those that were down from the start
  std::optional<Job> check{};       // must succeed on a minion after the job, or its place is not given on
  bool undo_on_fail = false;        // run `state.undo` for the job on each minion where it, or the check, failed

  /// Takes "10", "25%" or "1,10%,50%".
  static std::vector<Quota> parse_steps(std::string_view text);
};

struct RolloutProgress {
  std::size_t done = 0;
  std::size_t failed = 0;
  std::size_t running = 0;
  std::size_t waiting = 0;
  Dict states{};  // as JobFollower::states() has them
};

/// What a rollout tells as it goes. Any may be left out.
struct RolloutListener {
  std::function<void(const Answer&)> down{};  // did not answer the first ping, and gets no job
  std::function<void(const Strings&)> started{};
  std::function<void(const Answer&)> answered{};
  std::function<void(const Answer&)> check_failed{};
  /// With the answer of `state.undo`, and why the minion is not back as it was; that is empty when it is.
  std::function<void(const Answer&, const std::string& complaint)> undone{};
  std::function<void(const RolloutProgress&)> progress{};
  /// Readable when the user interrupts; `take_interrupt` is then called. The first stops new minions from starting,
  /// and the second stops the waiting.
  int interrupt = -1;
  std::function<void()> take_interrupt{};
};

struct RolloutResult {
  bool matched = false;
  int retcode = 0;          // the highest of the job's; at least 1 after a silence, a failed check or an early end
  std::string stop_reason;  // empty when it ran to the end
  Strings not_reached;      // were never sent the job
  Strings unfinished;       // were sent it, and were not waited for
};

/// Runs a job on the matching minions a few at a time. With `subset`, only on so many of them, chosen at random.
RolloutResult run_rollout(Client& client, const Job& job, const RolloutPlan& plan, Patience patience,
                          const RolloutListener& listener, std::size_t subset = 0);

struct RollCall {
  Strings up;
  std::vector<Answer> down;
};

/// Who answers among those that would get the job. With `subset`, only so many of those that do, chosen at random.
RollCall call_roll(Client& client, const Job& job, Patience patience, std::size_t subset = 0);

}  // namespace brine::client
