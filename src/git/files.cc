#include "git/files.h"

#include "os/path.h"

namespace brine::git {
namespace {

std::string local_path_of(const Mounts::File& file, const std::string& path) {
  return file.mount->commit.objects->file(file.id, os::base_name(path));
}

}  // namespace

Files::Files(std::shared_ptr<Reading> reading, std::string top_file)
    : reading_(std::move(reading)), top_file_(std::move(top_file)) {}

Files::Files(std::shared_ptr<Reading> reading, std::string saltenv, std::vector<Mount> mounts)
    : reading_(std::move(reading)),
      only_environment_(std::move(saltenv)),
      only_mounts_(std::make_shared<const Mounts>(std::move(mounts))) {}

std::shared_ptr<const Mounts> Files::mounts(const std::string& saltenv) const {
  if (!only_mounts_) return reading_->view()->mounts(saltenv);
  return saltenv == only_environment_ ? only_mounts_ : std::make_shared<const Mounts>(std::vector<Mount>());
}

Strings Files::environments() { return only_mounts_ ? Strings{only_environment_} : reading_->view()->environments(); }

std::optional<std::string> Files::fetch(const std::string& saltenv, const std::string& path) {
  const auto all = mounts(saltenv);
  const auto file = all->find(path);
  if (!file) return std::nullopt;
  // A highstate reads the top file of every branch, and uses few of them.
  if (saltenv == "base" || path != top_file_) reading_->note(*file->mount);
  return local_path_of(*file, path);
}

std::optional<unsigned> Files::mode(const std::string& saltenv, const std::string& path) {
  const auto file = mounts(saltenv)->find(path);
  if (!file) return std::nullopt;
  return file->is_executable ? 0755 : 0644;
}

Strings Files::list_files(const std::string& saltenv, const std::string& prefix) {
  return mounts(saltenv)->list(prefix).files;
}

Strings Files::list_directories(const std::string& saltenv, const std::string& prefix) {
  return mounts(saltenv)->list(prefix).directories;
}

/// git keeps none.
Strings Files::list_empty_directories(const std::string& /*saltenv*/, const std::string& /*prefix*/) { return {}; }

Dict Files::list_symlinks(const std::string& saltenv, const std::string& prefix) {
  return mounts(saltenv)->list(prefix).symlinks;
}

std::string Files::name_of(const std::string& saltenv, const std::string& path, const std::string& local_path) {
  const auto all = mounts(saltenv);
  const auto file = all->find(path);
  return file && local_path_of(*file, path) == local_path ? reading_->name(*file, local_path) : "";
}

Dict Files::master_settings() { return {{"__has_git", true}}; }

Dict Files::fields_of_return() {
  Dict commits = reading_->commits();
  return commits.empty() ? Dict() : Dict{{"git_commits", std::move(commits)}};
}

}  // namespace brine::git
