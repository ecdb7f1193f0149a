#pragma once

#include <mutex>
#include <optional>
#include <string>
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
  std::optional<File> search(const std::string& path) const;

  std::vector<Mount> mounts_;
  // Every highstate looks for a top file in every environment, and most remotes have none.
  mutable std::once_flag has_sought_top_;
  mutable std::optional<File> top_;
};

}  // namespace brine::git
