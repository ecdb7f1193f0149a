#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "git/objects.h"
#include "os/descriptor.h"

namespace brine::git {

struct Commit {
  std::string id;
  std::string tree;
  std::shared_ptr<const Objects> objects;
};

/// Whether it could be a commit's id, or enough of one.
bool looks_like_commit(const std::string& name);
/// Anything that git takes for a commit of that repository.
std::optional<Commit> find_commit(const std::shared_ptr<const Objects>& objects, const std::string& revision);

/// The branches and tags of a repository after one fetch. Threads may share one.
class Snapshot {
 public:
  /// What `git for-each-ref` must print for each ref.
  static constexpr std::string_view format = "%(refname) %(objectname) %(tree) %(*objectname) %(*tree)";

  /// `hold` is a lock that keeps the commits from being removed.
  Snapshot(std::string_view refs, std::shared_ptr<const Objects> objects, os::Descriptor hold = {});

  const std::shared_ptr<const Objects>& objects() const { return objects_; }
  /// `types` are those of `ref_types`, and are tried in their order.
  std::optional<Commit> find(const std::string& ref, const Strings& types) const;
  Strings names(const Strings& types) const;
  /// Those that a branch or a tag stands at.
  std::set<std::string> commits() const;

 private:
  struct Tip {
    std::string commit;
    std::string tree;
  };
  using Tips = std::unordered_map<std::string, Tip>;

  std::optional<Commit> find_by_id(const std::string& id) const;

  Tips branches_;
  Tips tags_;
  std::shared_ptr<const Objects> objects_;
  os::Descriptor hold_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, std::optional<Commit>> by_id_;
};

}  // namespace brine::git
