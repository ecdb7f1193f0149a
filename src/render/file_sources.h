#pragma once

#include <memory>
#include <vector>

#include "config/config.h"
#include "function/sources.h"

namespace brine::git {
class Reading;
}

namespace brine::render {

enum class Tree { states, pillar };

/// Those of `fileserver_backend` that Brine has, in order, as "roots", "gitfs" and "minionfs".
Strings backend_names(const config::Config& config);

/// The backends of the state tree, from which a tree is cheaply made for each request. Threads may share one.
class Backends {
 public:
  explicit Backends(const config::Config& config);

  /// `reading` says which commits the git remotes are read at.
  std::unique_ptr<FileSource> open(const std::shared_ptr<git::Reading>& reading) const;

 private:
  std::string top_file_;
  std::vector<std::shared_ptr<FileSource>> layers_;  // null in the place of gitfs
};

/// The files of a tree on this machine, from wherever the settings say. Without a `reading` it has one of its own.
/// Threads may share the result.
std::unique_ptr<FileSource> open_tree(const config::Config& config, Tree tree,
                                      std::shared_ptr<git::Reading> reading = nullptr);

}  // namespace brine::render
