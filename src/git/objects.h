#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "git/program.h"
#include "os/write.h"

namespace brine::git {

/// One name in a folder of a commit. It points into the tree that it was read from.
struct TreeEntry {
  enum class Kind { file, folder, link, other };

  Kind kind = Kind::other;
  bool is_executable = false;
  std::string_view name;
  std::string_view raw_id;
};

/// Takes the next entry off git's form of a tree, whose ids have `id_size` bytes. Nothing at the end; throws for what
/// is malformed. A name that could leave its folder, such as "..", is of the kind `other`.
std::optional<TreeEntry> next_entry(std::string_view& tree, std::size_t id_size);

/// The trees and files of a repository, each unpacked once under its id, where it never changes. What has not been
/// unpacked is, when it is first asked for. Threads may share one.
class Objects {
 public:
  /// Where `repository` is another user's, nothing is written to `folder`, but to a temporary one.
  Objects(Repository repository, std::string folder);

  const Repository& repository() const { return repository_; }

  std::shared_ptr<const std::string> read(const std::string& id) const;
  /// A file with that content, called `name`: package managers and the like go by a file's ending.
  std::string file(const std::string& id, const std::string& name) const;

  /// Unpacks the folders `roots` of these commits in one go, but for large files.
  void prepare(const std::set<std::string>& commits, const Strings& roots) const;
  /// Removes all that is in none of these commits.
  void keep_only(const std::set<std::string>& commits) const;

 private:
  std::string path_of(const std::string& id) const;
  void unpack(const Strings& ids) const;

  Repository repository_;
  std::string folder_;
  std::optional<os::TemporaryDirectory> temporary_;
  std::string own_folder_;
};

}  // namespace brine::git
