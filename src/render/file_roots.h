#pragma once

#include <memory>

#include "config/config.h"
#include "function/sources.h"

namespace brine::render {

/// Files under local folders, by environment; the first root that has a file wins. A path that is absolute or holds
/// ".." or NUL is simply not found. It keeps no state, so it is never stale and threads may share one.
class FileRoots : public FileSource {
 public:
  /// `setting` is "file_roots" or "pillar_roots". The settings on symlinks and ignored files apply.
  FileRoots(const config::Config& config, config::SettingName setting);
  ~FileRoots() override;

  Strings environments() override;
  std::optional<std::string> fetch(const std::string& saltenv, const std::string& path) override;
  std::optional<unsigned> mode(const std::string& saltenv, const std::string& path) override;
  Strings list_files(const std::string& saltenv, const std::string& prefix) override;
  Strings list_directories(const std::string& saltenv, const std::string& prefix) override;
  Strings list_empty_directories(const std::string& saltenv, const std::string& prefix) override;
  Dict list_symlinks(const std::string& saltenv, const std::string& prefix) override;

 private:
  struct Rules;
  struct Listing;
  Strings roots_of(const std::string& saltenv) const;
  Listing list(const std::string& saltenv, const std::string& prefix) const;

  Value roots_;
  std::unique_ptr<const Rules> rules_;
};

}  // namespace brine::render
