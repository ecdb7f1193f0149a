#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/error.h"
#include "git/mounts.h"

namespace brine::git {

/// Nobody knows what such a remote holds, so it must not pass for an empty one.
class NeverFetched : public Error {
 public:
  using Error::Error;
};

/// A commit that stands in for a branch of one repository, as a pull request would have it.
struct Proposal {
  std::string key;  // of the source
  std::string ref;
  Commit commit;
};

/// Every remote as it was at one moment. Its commits stay in the cache while it lives. Threads may share one.
class View {
 public:
  /// What was last fetched. It fetches nothing.
  static std::shared_ptr<const View> latest(const std::shared_ptr<const Settings>& settings);
  std::shared_ptr<const View> with(Proposal proposal) const;

  /// The same wherever the remotes have the same refs.
  const std::string& id() const { return id_; }
  const Settings& settings() const { return *settings_; }
  bool is_proposed(const Mount& mount) const;
  /// Whether the proposal is among the states of that environment.
  bool proposes_for(const std::string& saltenv) const;

  // These throw NeverFetched.
  const Snapshot& snapshot(const Remote& remote) const;
  /// The commit of a ref, with no fallback.
  std::optional<Commit> find(const Remote& remote, const std::string& ref) const;
  /// The commit of a ref or else of the remote's fallback, for an environment.
  std::optional<Mount> mount(const Remote& remote, const std::string& ref, const std::string& saltenv) const;
  /// Of states; sorted.
  const Strings& environments() const;
  std::shared_ptr<const Mounts> mounts(const std::string& saltenv) const;

 private:
  std::shared_ptr<const Settings> settings_;
  std::string id_;
  std::map<std::string, std::shared_ptr<const Snapshot>> snapshots_;  // by the key of the source
  std::optional<Proposal> proposal_;

  mutable std::mutex mutex_;
  mutable std::optional<Strings> environments_;
  mutable std::map<std::string, std::shared_ptr<const Mounts>> mounts_;
};

/// One run's use of the remotes: the view that it keeps to, and the commits that it has taken files from. Threads may
/// share one.
class Reading {
 public:
  /// On first use it fetches as this process should, and takes the latest view.
  explicit Reading(config::Config config) : config_(std::move(config)) {}
  explicit Reading(std::shared_ptr<const View> view) : view_(std::move(view)) {}

  std::shared_ptr<const View> view();

  void note(const Mount& mount);
  /// {remote: {ref: commit}}
  Dict commits() const;

  /// From now on it keeps the files that it has named, for file_named().
  void keep_names() { keeps_names_ = true; }
  /// "REMOTE@REF:PATH"; for a proposal, the path alone.
  std::string name(const Mounts::File& file, const std::string& local_path);
  /// Empty for a name that it has not given.
  std::string file_named(const std::string& name) const;
  Strings names_of(const std::string& local_path) const;

 private:
  std::optional<config::Config> config_;
  mutable std::mutex mutex_;
  std::shared_ptr<const View> view_;
  std::map<std::string, std::map<std::string, std::string>> commits_;
  bool keeps_names_ = false;
  std::map<std::string, std::string> files_by_name_;
};

}  // namespace brine::git
