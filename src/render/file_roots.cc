#include "render/file_roots.h"

#include <algorithm>

#include "base/data.h"
#include "base/regex.h"
#include "base/text.h"
#include "os/files.h"
#include "os/path.h"

namespace brine::render {
namespace {

/// The roots of this name serve every environment that has none of its own.
constexpr std::string_view any_environment = "__env__";

bool stays_inside(const std::string& path) {
  const bool climbs = contains(path, "..") && contains(split(path, "/"), "..");
  return !climbs && !os::is_absolute(path) && path.find('\0') == std::string::npos;
}

Strings sorted_once(Strings paths) {
  paths = sorted(std::move(paths));
  paths.erase(std::unique(paths.begin(), paths.end()), paths.end());
  return paths;
}

}  // namespace

struct FileRoots::Rules {
  bool follow_links = true;
  bool ignore_links = false;
  Strings ignored_globs;
  std::vector<Regex> ignored_regexes;

  bool ignores(const std::string& path) const {
    return std::any_of(ignored_globs.begin(), ignored_globs.end(),
                       [&](const std::string& glob) { return glob_match(glob, path); }) ||
           std::any_of(ignored_regexes.begin(), ignored_regexes.end(),
                       [&](const Regex& regex) { return regex.search(path).has_value(); });
  }

  bool serves(const std::string& root, const std::string& path) const {
    const std::string full = os::join_path(root, path);
    if (ignores(path) || ignores(full)) return false;
    if (ignore_links && os::link_status(full).value_or(os::FileStatus()).is_symlink()) return false;
    return follow_links || os::is_within(os::real_path(root), os::real_path(full));
  }
};

/// What lies under the roots of one environment.
struct FileRoots::Listing {
  const Rules& rules;
  std::string prefix;
  Strings files{};
  Strings directories{};
  Strings empty_directories{};
  Dict symlinks{};
  std::vector<std::pair<std::uint64_t, std::uint64_t>> open_folders{};  // links may lead in a circle

  void add_folder(const std::string& root, const std::string& folder, const os::FileStatus& status) {
    const std::pair identity(status.device, status.inode);
    if (std::find(open_folders.begin(), open_folders.end(), identity) != open_folders.end()) return;
    open_folders.push_back(identity);
    const Strings names = os::list_directory(os::join_path(root, folder));
    if (folder.starts_with(prefix)) {
      directories.push_back(folder.empty() ? "." : folder);
      if (names.empty()) empty_directories.push_back(directories.back());
    }
    for (const std::string& name : names) add_entry(root, folder.empty() ? name : folder + "/" + name);
    open_folders.pop_back();
  }

  void add_entry(const std::string& root, const std::string& path) {
    const bool wanted = path.starts_with(prefix);
    if ((!wanted && !prefix.starts_with(path + "/")) || !rules.serves(root, path)) return;
    const std::string full = os::join_path(root, path);
    auto status = os::link_status(full);
    if (status && status->is_symlink()) {
      if (wanted && !symlinks.contains(path)) symlinks.set(path, os::read_link(full));
      status = os::exists(full) ? os::status(full) : std::nullopt;
    }
    if (status && status->is_directory()) add_folder(root, path, *status);
    if (status && status->is_file() && wanted) files.push_back(path);
  }
};

FileRoots::FileRoots(const config::Config& config, config::SettingName setting) : roots_(config.get(setting)) {
  auto rules = std::make_unique<Rules>();
  rules->follow_links = config.flag("fileserver_followsymlinks");
  rules->ignore_links = config.flag("fileserver_ignoresymlinks");
  rules->ignored_globs = to_strings(config.get("file_ignore_glob"));
  for (const std::string& pattern : to_strings(config.get("file_ignore_regex"))) {
    rules->ignored_regexes.emplace_back(pattern);
  }
  rules_ = std::move(rules);
}

FileRoots::~FileRoots() = default;

Strings FileRoots::environments() { return roots_.as_dict().key_names(); }

Strings FileRoots::roots_of(const std::string& saltenv) const {
  const Value* own = roots_.as_dict().find(saltenv);
  // The name becomes part of a path, and a minion chooses it.
  if (!own && (!stays_inside(saltenv) || saltenv.empty() || has_glob_characters(saltenv))) return {};
  Strings roots;
  for (const std::string& written : to_strings(own ? *own : roots_[any_environment])) {
    const std::string root = own ? written : replace_all(written, any_environment, saltenv);
    for (std::string& found : has_glob_characters(root) ? os::glob_paths(root) : Strings{root}) {
      roots.push_back(std::move(found));
    }
  }
  return roots;
}

std::optional<std::string> FileRoots::fetch(const std::string& saltenv, const std::string& path) {
  if (!stays_inside(path)) return std::nullopt;
  for (const std::string& root : roots_of(saltenv)) {
    std::string full = os::join_path(root, path);
    if (os::is_file(full) && rules_->serves(root, path)) return full;
  }
  return std::nullopt;
}

std::optional<unsigned> FileRoots::mode(const std::string& saltenv, const std::string& path) {
  const auto found = fetch(saltenv, path);
  const auto status = found ? os::status(*found) : std::nullopt;
  if (!status) return std::nullopt;
  return status->mode;
}

FileRoots::Listing FileRoots::list(const std::string& saltenv, const std::string& prefix) const {
  Listing listing{*rules_, std::string(strip(prefix, "/"))};
  for (const std::string& root : roots_of(saltenv)) {
    if (os::is_directory(root)) listing.add_folder(root, "", os::status(root).value());
  }
  return listing;
}

Strings FileRoots::list_files(const std::string& saltenv, const std::string& prefix) {
  return sorted_once(list(saltenv, prefix).files);
}

Strings FileRoots::list_directories(const std::string& saltenv, const std::string& prefix) {
  return sorted_once(list(saltenv, prefix).directories);
}

Strings FileRoots::list_empty_directories(const std::string& saltenv, const std::string& prefix) {
  return sorted_once(list(saltenv, prefix).empty_directories);
}

Dict FileRoots::list_symlinks(const std::string& saltenv, const std::string& prefix) {
  return list(saltenv, prefix).symlinks;
}

}  // namespace brine::render
