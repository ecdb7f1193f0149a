#pragma once

#include <functional>
#include <memory>

#include "function/sources.h"
#include "git/view.h"

namespace brine::git {

/// Files of commits. It tells `reading` of each commit that it takes one from. Listings are in no order, and may repeat
/// a path: it is meant to be a layer of render::FileLayers. Threads may share one.
class Files : public FileSource {
 public:
  /// The environments of `gitfs_remotes`.
  Files(std::shared_ptr<Reading> reading, std::string top_file);
  /// One environment.
  Files(std::shared_ptr<Reading> reading, std::string saltenv, std::vector<Mount> mounts);

  Strings environments() override;
  std::optional<std::string> fetch(const std::string& saltenv, const std::string& path) override;
  std::optional<unsigned> mode(const std::string& saltenv, const std::string& path) override;
  Strings list_files(const std::string& saltenv, const std::string& prefix) override;
  Strings list_directories(const std::string& saltenv, const std::string& prefix) override;
  Strings list_empty_directories(const std::string& saltenv, const std::string& prefix) override;
  Dict list_symlinks(const std::string& saltenv, const std::string& prefix) override;
  std::string name_of(const std::string& saltenv, const std::string& path, const std::string& local_path) override;
  Dict master_settings() override;
  Dict fields_of_return() override;

 private:
  std::shared_ptr<const Mounts> mounts(const std::string& saltenv) const;

  std::shared_ptr<Reading> reading_;
  std::string top_file_;
  std::string only_environment_;
  std::shared_ptr<const Mounts> only_mounts_;
};

}  // namespace brine::git
