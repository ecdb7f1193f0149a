#include "git/mounts.h"

#include <algorithm>

#include "base/digest.h"
#include "base/error.h"
#include "base/text.h"
#include "os/path.h"

namespace brine::git {
namespace {

using Kind = TreeEntry::Kind;

constexpr int most_links = 40;
constexpr std::size_t longest_path = 4096;
constexpr std::size_t deepest_folder = 256;
/// A few objects that name each other can describe a tree without end.
constexpr std::size_t most_listed = 2'000'000;

struct Node {
  Kind kind = Kind::folder;
  std::string id{};
  std::string path{};
  bool is_executable = false;
};

std::string joined(std::string_view folder, std::string_view name) {
  std::string path(folder);
  if (!folder.empty() && !name.empty()) path += '/';
  return path.append(name);
}

Node node_of(const Node& folder, const TreeEntry& entry) {
  return {entry.kind, to_hex(entry.raw_id), joined(folder.path, entry.name), entry.is_executable};
}

std::optional<Node> child_of(const Commit& commit, const Node& folder, std::string_view name) {
  const auto tree = commit.objects->read(folder.id);
  std::string_view rest = *tree;
  while (const auto entry = next_entry(rest, folder.id.size() / 2)) {
    if (entry->name == name && entry->kind != Kind::other) return node_of(folder, *entry);
  }
  return std::nullopt;
}

/// The file or folder that a path of the commit leads to. Only the commit's own trees are read, never the disk.
std::optional<Node> resolve(const Commit& commit, std::string path) {
  std::vector<Node> trail = {{.id = commit.tree}};
  for (int links = 0; !path.empty();) {
    if (trail.back().kind != Kind::folder || path.size() > longest_path) return std::nullopt;
    const std::string step = path.substr(0, path.find('/'));
    path.erase(0, step.size() + 1);
    if (step.empty() || step == ".") continue;
    if (step == "..") {
      trail.pop_back();
      if (trail.empty()) return std::nullopt;
      continue;
    }
    auto child = child_of(commit, trail.back(), step);
    if (!child) return std::nullopt;
    if (child->kind != Kind::link) {
      trail.push_back(std::move(*child));
      continue;
    }
    const auto target = commit.objects->read(child->id);
    if (++links > most_links || target->empty() || target->starts_with('/')) return std::nullopt;
    path = joined(*target, path);
  }
  return trail.back();
}

std::optional<Mounts::File> find_in(const Mount& mount, const std::string& path) {
  const std::size_t skipped = mount.mountpoint.size();
  if (skipped > 0 && !path.starts_with(mount.mountpoint + "/")) return std::nullopt;
  auto node = resolve(mount.commit, joined(mount.root, std::string_view(path).substr(skipped)));
  if (!node || node->kind != Kind::file) return std::nullopt;
  return Mounts::File{&mount, std::move(node->id), std::move(node->path), node->is_executable};
}

class Lister {
 public:
  Lister(Mounts::Listing& listing, std::string prefix) : listing_(listing), prefix_(std::move(prefix)) {}

  void add(const Mount& mount) {
    const auto root = leads_to_prefix(mount.mountpoint) ? resolve(mount.commit, mount.root) : std::nullopt;
    if (!root || root->kind != Kind::folder) return;
    std::string above;
    for (const std::string& step : mount.mountpoint.empty() ? Strings() : split(mount.mountpoint, "/")) {
      above = joined(above, step);
      if (above.starts_with(prefix_)) listing_.directories.push_back(above);
    }
    add_folder(mount, *root, mount.mountpoint);
  }

 private:
  bool leads_to_prefix(const std::string& path) const {
    return path.empty() || path.starts_with(prefix_) || prefix_.starts_with(path + "/");
  }

  void add_folder(const Mount& mount, const Node& folder, const std::string& served_as) {
    if (open_folders_.size() > deepest_folder) throw Error("{} has folders nested too deeply", mount.remote->label());
    open_folders_.push_back(folder.path);
    const auto tree = mount.commit.objects->read(folder.id);
    std::string_view rest = *tree;
    while (const auto entry = next_entry(rest, folder.id.size() / 2)) {
      if (++seen_ > most_listed) throw Error("{} has more than {} files", mount.remote->label(), most_listed);
      const std::string path = joined(served_as, entry->name);
      if (entry->kind != Kind::other && leads_to_prefix(path)) add_entry(mount, node_of(folder, *entry), path);
    }
    open_folders_.pop_back();
  }

  void add_entry(const Mount& mount, std::optional<Node> node, const std::string& path) {
    const bool is_wanted = path.starts_with(prefix_);
    if (node->kind == Kind::link) {
      if (is_wanted && !listing_.symlinks.contains(path))
        listing_.symlinks.set(path, Value::text_or_bytes(*mount.commit.objects->read(node->id)));
      node = resolve(mount.commit, node->path);
      if (!node || contains(open_folders_, node->path)) return;
    }
    if (is_wanted) (node->kind == Kind::file ? listing_.files : listing_.directories).push_back(path);
    if (node->kind == Kind::folder) add_folder(mount, *node, path);
  }

  Mounts::Listing& listing_;
  std::string prefix_;
  Strings open_folders_;  // links may lead in a circle
  std::size_t seen_ = 0;
};

}  // namespace

bool Mount::has_root() const {
  const auto node = resolve(commit, root);
  return node && node->kind == Kind::folder;
}

std::optional<Mounts::File> Mounts::top() const {
  const std::lock_guard lock(mutex_);
  for (std::size_t next = 0; !has_sought_top_ && !top_ && next < mounts_.size(); ++next)
    top_ = find_in(mounts_[next], "top.sls");
  has_sought_top_ = true;
  return top_;
}

Mounts::Candidates Mounts::candidates(const std::string& first_step) const {
  const std::lock_guard lock(mutex_);
  if (!is_indexed_) index();
  is_indexed_ = true;
  const auto found = by_first_step_.find(first_step);
  return found == by_first_step_.end() ? Candidates() : found->second;
}

void Mounts::index() const {
  by_first_step_.clear();  // an earlier attempt may have failed half way
  for (const Mount& mount : mounts_) {
    if (!mount.mountpoint.empty()) {
      by_first_step_[split(mount.mountpoint, "/").front()].push_back(&mount);
    } else if (const auto root = resolve(mount.commit, mount.root); root && root->kind == Kind::folder) {
      const auto tree = mount.commit.objects->read(root->id);
      std::string_view rest = *tree;
      while (const auto entry = next_entry(rest, root->id.size() / 2))
        by_first_step_[std::string(entry->name)].push_back(&mount);
    }
  }
}

std::optional<Mounts::File> Mounts::find(const std::string& written) const {
  // A request must not climb out of `root`, though a link may.
  if (written.starts_with('/') || (contains(written, "..") && contains(split(written, "/"), ".."))) return std::nullopt;
  const std::string path = written.starts_with("./") ? os::normalize_path(written) : written;
  if (path == "top.sls") return top();
  for (const Mount* mount : candidates(path.substr(0, path.find('/')))) {
    if (auto file = find_in(*mount, path)) return file;
  }
  return std::nullopt;
}

Mounts::Listing Mounts::list(const std::string& prefix) const {
  Listing listing;
  Lister lister(listing, std::string(strip(prefix, "/")));
  for (const Mount& mount : mounts_) lister.add(mount);
  return listing;
}

}  // namespace brine::git
