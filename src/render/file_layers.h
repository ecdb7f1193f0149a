#pragma once

#include <memory>
#include <vector>

#include "function/sources.h"

namespace brine::render {

/// Several sources as one tree: the first that has a file wins, and listings add up. Threads may share one if they may
/// share its layers.
class FileLayers : public FileSource {
 public:
  explicit FileLayers(std::vector<std::shared_ptr<FileSource>> layers) : layers_(std::move(layers)) {}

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
  using Lister = Strings (FileSource::*)(const std::string& saltenv, const std::string& prefix);
  Strings list(Lister lister, const std::string& saltenv, const std::string& prefix);

  std::vector<std::shared_ptr<FileSource>> layers_;
};

}  // namespace brine::render
