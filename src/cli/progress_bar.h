#pragma once

#include <string>

#include "client/rollout.h"

namespace brine::cli {

/// "[#####-----] 5 done, 0 failed, 2 running, 3 waiting, 0:12 left", for work that has taken `seconds` so far.
std::string describe_progress(const client::RolloutProgress& progress, double seconds);

/// A line on standard error, if that is a terminal, that is redrawn in place. Under it are the states that minions are
/// in; when there are such, and standard output is a terminal too, all is shown even if it was not `wanted`.
class ProgressBar {
 public:
  explicit ProgressBar(bool wanted);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  bool shows_states() const { return shows_states_; }
  void show(const client::RolloutProgress& progress);
  /// Call it before printing anything else.
  void hide();

 private:
  const bool enabled_;
  const bool shows_states_;
  const double start_;
  std::size_t visible_lines_ = 0;
};

}  // namespace brine::cli
