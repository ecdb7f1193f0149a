#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/value.h"
#include "messages/job_return.h"

namespace brine::changes {

enum class Verdict { converged, drifted, failed };
std::string_view name_of(Verdict verdict);

/// What keeps a minion from its highstate.
struct Findings {
  Strings errors{};  // why no state ran
  List states{};     // those that failed or would change, as Run has them

  Verdict verdict() const;

  static Findings from_value(const Value& value);
  Value to_value() const;
};

/// What is worth keeping of one state run, by Brine or by Salt. Each state is a dict of `id`, `name`, `function`,
/// `sls`, `result`, `comment` and `changes`, in which all text is UTF-8 and of a bounded length.
struct Run {
  std::string function;
  /// It went through all that the top file assigns, with the minion's own pillar and environment.
  bool is_highstate = false;
  /// What it really changed, in the order of the run. A state that failed halfway is among them.
  List changed{};
  /// What it left to be done.
  Findings findings{};
  /// When each of `changed` started and how long it took, which no other run of that minion has in common with it.
  std::string timing{};
};

/// Whether a job with this function, or list of functions, may be a state run.
bool runs_states(const Value& function);

/// One, but none for most jobs, and more for a job of several functions. Whatever a minion returns can be read.
std::vector<Run> runs_in(const JobReturn& returned);

/// What `--name` finds a state by: its id, its name, and the files and packages in its changes.
Strings names_of(const Value& state);

}  // namespace brine::changes
