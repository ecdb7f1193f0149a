#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "base/value.h"

namespace brine {

/// How the `salt.*` states of an orchestration reach the fleet and the runners.
class Orchestrator {
 public:
  struct Job {
    Value target;
    std::string target_type;
    std::string function;
    Args arguments;
    std::optional<double> timeout;
    std::string batch;  // as for `salt -b`; empty: all at once
    std::size_t subset = 0;
    bool failhard = false;
    std::string returner{};
    Dict returner_options{};  // `ret_config` and `ret_kwargs`, if given
  };

  struct Reply {
    std::string minion;
    Value value;
    bool failed = false;
    bool silent = false;
  };

  struct Replies {
    std::vector<Reply> replies;  // sorted by minion
    Strings not_reached;         // those that a batch stopped before
  };

  struct RunnerCall {
    std::string function;
    Args arguments;
    bool is_wheel = false;
  };

  struct RunnerResult {
    Value value;
    bool success = false;
    std::string jid;
  };

  struct Wait {
    std::string tag;  // a glob
    std::string key;  // where an event's data holds the id
    Strings ids;
    double timeout = 0;
  };

  virtual ~Orchestrator() = default;

  virtual Replies run_job(const Job& job) = 0;
  /// All at once, each as a job in a process of its own. The results are in the same order.
  virtual std::vector<RunnerResult> run_runners(const std::vector<RunnerCall>& calls) = 0;
  /// The ids whose events came in time.
  virtual Strings await_events(const Wait& wait) = 0;
};

}  // namespace brine
