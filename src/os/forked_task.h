#pragma once

#include <functional>
#include <string>
#include <vector>

#include "os/descriptor.h"

namespace brine::os {

/// Runs `work` in a copy of this process and carries back the text that it returns. The copy keeps only the standard
/// streams and regular files open, so it must make its own connections. This process must have no other threads.
class ForkedTask {
 public:
  explicit ForkedTask(const std::function<std::string()>& work);

  /// Waits for the end. Throws when the process died without an answer.
  std::string finish();
  /// Readable when finish() would not wait long.
  int descriptor() const { return answer_.get(); }
  /// Kills the process, in place of finish().
  void abandon() noexcept;
  /// Waits until one of `tasks` has its answer ready, and says which.
  static std::size_t wait_for_any(const std::vector<const ForkedTask*>& tasks);

 private:
  int pid_ = 0;
  Descriptor answer_;
};

}  // namespace brine::os
