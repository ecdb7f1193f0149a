#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <string_view>

#include "git/remotes.h"

namespace brine::git {

/// A repository on this machine, as the `git` program reaches it. Each call throws an Error with what git said.
struct Repository {
  std::string folder{};  // what git calls GIT_DIR
  std::string user{};    // to run git as; empty for this process's own
  /// Ends a running git when it becomes true.
  const std::atomic<bool>* stopping = nullptr;

  std::string run(const Strings& arguments, const std::string& input = "") const;
  /// Hands over the output in pieces.
  void run(const Strings& arguments, const std::string& input,
           const std::function<void(std::string_view)>& consume) const;
  /// Makes its refs those of `source`. It gives up when the remote has been silent for `timeout` seconds. No secret
  /// is on a command line, in a file or in the error.
  void fetch(const Source& source, double timeout) const;
};

}  // namespace brine::git
