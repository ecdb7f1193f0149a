#pragma once

#include <string>

#include "client/rollout.h"

namespace brine::cli {

/// "[#####-----] 5 done, 0 failed, 2 running, 3 waiting, 0:12 left", for work that has taken `seconds` so far.
std::string describe_progress(const client::RolloutProgress& progress, double seconds);

/// One line on standard error, if that is a terminal, that is redrawn in place.
class ProgressBar {
 public:
  explicit ProgressBar(bool wanted);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void show(const client::RolloutProgress& progress);
  /// Call it before printing anything else.
  void hide();

 private:
  const bool enabled_;
  const double start_;
  bool visible_ = false;
};

}  // namespace brine::cli
