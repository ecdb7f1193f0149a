#include "render/file_sources.h"

#include "base/data.h"
#include "base/text.h"
#include "git/files.h"
#include "os/files.h"
#include "os/path.h"
#include "render/file_layers.h"
#include "render/file_roots.h"

namespace brine::render {
namespace {

/// The backend `minionfs`: what each minion has sent with `cp.push`, under MOUNTPOINT/ID.
class PushedFiles : public FileSource {
 public:
  explicit PushedFiles(const config::Config& config)
      : folder_(os::join_path(config.text("cachedir"), "minions")),
        saltenv_(config.text("minionfs_env")),
        mountpoint_(git::plain_folder(config.text("minionfs_mountpoint"))),
        allowed_(to_strings(config.get("minionfs_whitelist"))),
        denied_(to_strings(config.get("minionfs_blacklist"))) {
    if (!mountpoint_.empty()) mountpoint_ += '/';
  }

  Strings environments() override { return {saltenv_}; }

  std::optional<std::string> fetch(const std::string& saltenv, const std::string& path) override {
    if (saltenv != saltenv_ || !path.starts_with(mountpoint_) || contains(path, std::string(1, '\0'))) return {};
    const Strings id_and_path = split(path.substr(mountpoint_.size()), "/", 1);
    if (id_and_path.size() != 2 || !exposes(id_and_path[0]) || contains(split(path, "/"), "..")) return {};
    std::string full = fmt::format("{}/{}/files/{}", folder_, id_and_path[0], id_and_path[1]);
    return is_served(path) && os::is_file(full) ? std::optional(std::move(full)) : std::nullopt;
  }

  std::optional<unsigned> mode(const std::string& saltenv, const std::string& path) override {
    const auto found = fetch(saltenv, path);
    return found ? std::optional(os::status(*found).value_or(os::FileStatus()).mode) : std::nullopt;
  }

  Strings list_files(const std::string& saltenv, const std::string& prefix) override {
    return list(saltenv, prefix, os::FileStatus::Type::regular);
  }
  Strings list_directories(const std::string& saltenv, const std::string& prefix) override {
    return list(saltenv, prefix, os::FileStatus::Type::directory);
  }
  Strings list_empty_directories(const std::string& /*saltenv*/, const std::string& /*prefix*/) override { return {}; }
  Dict list_symlinks(const std::string& /*saltenv*/, const std::string& /*prefix*/) override { return {}; }

 private:
  static bool is_served(const std::string& path) { return os::base_name(path) != "top.sls"; }

  /// A minion that is called `_modules` must not supply the fleet's code.
  bool exposes(const std::string& id) const {
    return !id.empty() && !(mountpoint_.empty() && id.starts_with('_')) && git::passes_lists(id, allowed_, denied_);
  }

  Strings list(const std::string& saltenv, const std::string& written_prefix, os::FileStatus::Type type) const {
    const std::string prefix(strip(written_prefix, "/"));
    Strings paths;
    for (const std::string& id : saltenv == saltenv_ ? os::list_directory(folder_) : Strings()) {
      const std::string top = mountpoint_ + id;
      const std::string files = fmt::format("{}/{}/files", folder_, id);
      if (!(top.starts_with(prefix) || prefix.starts_with(top + "/")) || !exposes(id) || !os::is_directory(files))
        continue;
      if (type == os::FileStatus::Type::directory) paths.push_back(top);
      os::walk(files, [&](const os::Place& place, const os::FileStatus& status, int /*depth*/) {
        if (status.type == type) paths.push_back(top + place.path().substr(files.size()));
        return true;
      });
    }
    std::erase_if(paths, [&](const std::string& path) { return !path.starts_with(prefix) || !is_served(path); });
    return paths;
  }

  std::string folder_;
  std::string saltenv_;
  std::string mountpoint_;
  Strings allowed_;
  Strings denied_;
};

}  // namespace

Strings backend_names(const config::Config& config) {
  Strings names;
  for (std::string name : to_strings(config.get("fileserver_backend"))) {
    if (name == "git" || name == "minion") name += "fs";
    if (contains({"roots", "gitfs", "minionfs"}, name) && !contains(names, name)) names.push_back(std::move(name));
  }
  return names.empty() ? Strings{"roots"} : names;
}

Backends::Backends(const config::Config& config) : top_file_(config.text("state_top")) {
  if (const auto url = SaltUrl::parse(top_file_, "")) top_file_ = url->path;
  for (const std::string& name : backend_names(config)) {
    std::shared_ptr<FileSource>& layer = layers_.emplace_back();
    if (name == "roots") layer = std::make_shared<FileRoots>(config, config::SettingName("file_roots"));
    if (name == "minionfs") layer = std::make_shared<PushedFiles>(config);
  }
}

std::unique_ptr<FileSource> Backends::open(const std::shared_ptr<git::Reading>& reading) const {
  auto layers = layers_;
  for (auto& layer : layers) {
    if (!layer) layer = std::make_shared<git::Files>(reading, top_file_);
  }
  return std::make_unique<FileLayers>(std::move(layers));
}

std::unique_ptr<FileSource> open_tree(const config::Config& config, Tree tree, std::shared_ptr<git::Reading> reading) {
  if (tree == Tree::pillar) return std::make_unique<FileRoots>(config, config::SettingName("pillar_roots"));
  if (!reading) reading = std::make_shared<git::Reading>(config);
  return Backends(config).open(reading);
}

}  // namespace brine::render
