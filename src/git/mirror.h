#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "git/snapshot.h"

namespace brine::git {

/// The copy of one repository in the cache, which all remotes with its address share:
///
///     repo/             a bare repository
///     snapshots/DIGEST  its refs after a fetch; whoever reads by one holds a shared lock on it
///     current           the digest of the last one
///     objects/, files/  see Objects
///     lock              held during an update
///     failure, frozen   why the last update failed; what `fileserver.lock` leaves
///
/// The locks are flock()s, which end with their process. Readers never wait for one.
class Mirror {
 public:
  struct Health {
    double fetched_at = 0;  // seconds since 1970; 0 for never
    bool has_failed = false;
  };

  /// One for each repository, in the order of the settings. They refer to `settings`.
  static std::vector<Mirror> all(const Settings& settings);

  const Source& source() const { return remotes_.front()->source; }
  const std::vector<const Remote*>& remotes() const { return remotes_; }

  /// The digest of the last fetch, and its refs; null before the first.
  std::pair<std::string, std::shared_ptr<const Snapshot>> current() const;
  Health health() const;

  /// Fetches, and says whether a ref has changed. It waits for an update that is under way. After a failure, which
  /// throws, the last fetch stays current.
  bool update(const std::atomic<bool>* stopping = nullptr) const;
  /// Whether there are earlier snapshots that nobody reads any more.
  bool has_garbage() const;
  /// Gives back the space that only those need.
  void collect(const std::atomic<bool>* stopping = nullptr) const;
  void remove() const;

  bool is_frozen() const;
  /// While it is frozen, update() throws.
  void set_frozen(bool frozen) const;

 private:
  Mirror(const Settings& settings, const Remote& first);

  std::string path(std::string_view name) const;
  std::string current_digest() const;
  std::shared_ptr<const Objects> open_objects(const std::atomic<bool>* stopping) const;
  os::Descriptor lock() const;
  bool fetch(const std::shared_ptr<const Objects>& objects) const;
  std::set<std::string> served_commits(const Snapshot& snapshot) const;
  void prepare(const Snapshot& snapshot) const;
  void collect_locked(const std::shared_ptr<const Objects>& objects) const;

  const Settings* settings_;
  std::string folder_;
  std::vector<const Remote*> remotes_;
};

/// Changes whenever a mirror in the cache may have.
std::string cache_stamp(const std::string& cache);
/// The user whose cache it is, where that is not root but this process is. Root must not write there.
std::string foreign_owner(const std::string& cache);
/// Removes the mirrors that the settings no longer name, unless somebody reads them.
void remove_unnamed_mirrors(const Settings& settings);

}  // namespace brine::git
