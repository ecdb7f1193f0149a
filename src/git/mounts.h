#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "git/snapshot.h"

namespace brine::git {

/// The folder `root` of a commit, served under `mountpoint`.
struct Mount {
  const Remote* remote;
  std::string ref;
  Commit commit;
  std::string root;
  std::string mountpoint;

  bool has_root() const;
};

/// The mounts that make one environment; the first that has a file wins. A link is followed as long as it stays in its
/// repository, and otherwise leads nowhere. Threads may share one.
class Mounts {
 public:
  struct File {
    const Mount* mount;
    std::string id;
    std::string path;  // in the repository, after any links
    bool is_executable;
  };

  /// Unsorted, and a path may come several times.
  struct Listing {
    Strings files;
    Strings directories;
    Dict symlinks;
  };

  explicit Mounts(std::vector<Mount> mounts) : mounts_(std::move(mounts)) {}

  std::optional<File> find(const std::string& path) const;
  Listing list(const std::string& prefix) const;

 private:
  using Candidates = std::vector<const Mount*>;
  std::optional<File> top() const;
  Candidates candidates(const std::string& first_step) const;
  void index() const;

  std::vector<Mount> mounts_;
  mutable std::mutex mutex_;
  // The mounts that have something under each top-level name.
  mutable bool is_indexed_ = false;
  mutable std::unordered_map<std::string, Candidates> by_first_step_;
  // Every highstate looks for a top file in every environment, which is not worth an index.
  mutable bool has_sought_top_ = false;
  mutable std::optional<File> top_;
};

}  // namespace brine::git
