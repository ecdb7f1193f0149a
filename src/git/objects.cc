#include "git/objects.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <unordered_map>
#include <unordered_set>

#include "base/error.h"
#include "base/text.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/path.h"

namespace brine::git {
namespace {

constexpr std::size_t max_remembered_bytes = 32 << 20;
/// Up to this many files are made durable one by one; more, by one sync of their file system.
constexpr std::size_t few_files = 32;
constexpr double abandoned_seconds = 7200;
constexpr unsigned private_folder = 0700;

/// The trees and links that this process has read. An id means the same content in every repository.
class Remembered {
 public:
  std::shared_ptr<const std::string> find(const std::string& id) {
    const std::lock_guard lock(mutex_);
    const auto found = by_id_.find(id);
    return found == by_id_.end() ? nullptr : found->second;
  }

  void add(const std::string& id, std::shared_ptr<const std::string> content) {
    constexpr std::size_t overhead = 200;
    const std::lock_guard lock(mutex_);
    if (bytes_ > max_remembered_bytes) {
      by_id_.clear();
      bytes_ = 0;
    }
    bytes_ += content->size() + overhead;
    by_id_.emplace(id, std::move(content));
  }

 private:
  std::mutex mutex_;
  std::unordered_map<std::string, std::shared_ptr<const std::string>> by_id_;
  std::size_t bytes_ = 0;
};

/// Writes each object in the output of `git cat-file --batch` to a file that is named by its id.
class BatchWriter {
 public:
  BatchWriter(std::string folder, bool syncs_each) : folder_(std::move(folder)), syncs_each_(syncs_each) {}

  void take(std::string_view output) {
    while (!output.empty()) output.remove_prefix(file_ ? take_content(output) : take_heading(output));
  }

 private:
  /// "ID TYPE SIZE", or "ID missing".
  std::size_t take_heading(std::string_view output) {
    const std::size_t end = output.find('\n');
    heading_ += output.substr(0, end);
    if (end == std::string_view::npos) return output.size();
    const Strings words = split_words(std::exchange(heading_, ""));
    if (words.size() != 3) throw Error("The git cache lacks an object: {}", join(words, " "));
    left_ = parse_int(words[2]).value_or(0);
    path_ = os::join_path(folder_, words[0]);
    file_ = os::Descriptor(open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
    if (!file_) os::throw_errno("write", path_);
    return end + 1;
  }

  std::size_t take_content(std::string_view output) {
    if (left_ == 0) {
      if (syncs_each_ && fsync(file_.get()) != 0) os::throw_errno("write", path_);
      file_.close();
      return 1;  // the line end after the content
    }
    const std::string_view piece = output.substr(0, left_);
    os::write_all(file_.get(), piece, path_);
    left_ -= piece.size();
    return piece.size();
  }

  std::string folder_;
  bool syncs_each_;
  std::string heading_;
  std::string path_;
  os::Descriptor file_;
  std::size_t left_ = 0;
};

void sync_file_system(const std::string& folder) {
  const os::Descriptor opened(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!opened || syncfs(opened.get()) != 0) os::throw_errno("write", folder);
}

/// "ID PATH" for each tree and file of the commits, and "ID" for each commit.
Strings list_objects(const Repository& repository, const std::set<std::string>& commits, const Strings& options) {
  if (commits.empty()) return {};
  Strings arguments = {"rev-list", "--objects", "--no-walk", "--stdin"};
  arguments.insert(arguments.end(), options.begin(), options.end());
  return split_lines(repository.run(arguments, join({commits.begin(), commits.end()}, "\n") + "\n"));
}

bool is_under_or_above(const std::string& path, const std::string& root) {
  return path.empty() || root.empty() || (path + "/").starts_with(root + "/") || root.starts_with(path + "/");
}

}  // namespace

std::optional<TreeEntry> next_entry(std::string_view& tree, std::size_t id_size) {
  if (tree.empty()) return std::nullopt;
  const std::size_t gap = tree.find(' ');
  const std::size_t end = tree.find('\0');
  if (end == std::string_view::npos || gap >= end || tree.size() - end - 1 < id_size)
    throw Error("A tree in the git cache is malformed; salt-run fileserver.clear_cache has it fetched anew");
  const std::string_view mode = tree.substr(0, gap);
  TreeEntry entry{.name = tree.substr(gap + 1, end - gap - 1), .raw_id = tree.substr(end + 1, id_size)};
  tree.remove_prefix(end + 1 + id_size);
  if (entry.name.empty() || entry.name == "." || entry.name == ".." || contains(entry.name, "/")) return entry;
  if (mode == "40000" || mode == "040000") entry.kind = TreeEntry::Kind::folder;
  if (mode == "120000") entry.kind = TreeEntry::Kind::link;
  if (mode.starts_with("100")) entry.kind = TreeEntry::Kind::file;
  entry.is_executable = mode.starts_with("1007");
  return entry;
}

Objects::Objects(Repository repository, std::string folder)
    : repository_(std::move(repository)), folder_(std::move(folder)) {
  own_folder_ = repository_.user.empty() && !folder_.empty() ? folder_ : temporary_.emplace().path();
  if (folder_.empty()) folder_ = own_folder_;
}

std::string Objects::path_of(const std::string& id) const {
  if (std::string path = folder_ + "/objects/" + id; os::exists(path)) return path;
  std::string path = own_folder_ + "/objects/" + id;
  if (!os::exists(path)) unpack({id});
  return path;
}

std::shared_ptr<const std::string> Objects::read(const std::string& id) const {
  static Remembered remembered;
  auto content = remembered.find(id);
  if (!content) {
    content = std::make_shared<const std::string>(os::read_file(path_of(id)));
    remembered.add(id, content);
  }
  return content;
}

std::string Objects::file(const std::string& id, const std::string& name) const {
  std::string path = fmt::format("{}/files/{}/{}", own_folder_, id, name);
  if (os::exists(path)) return path;
  const os::WriteAccess caching(os::WriteAccess::allowed);
  const std::string object = path_of(id);
  os::make_directories(os::dir_name(path), {.mode = private_folder});
  if (link(object.c_str(), path.c_str()) != 0 && errno != EEXIST) os::copy_file(object, path, {.mode = 0600});
  return path;
}

/// A file gets its place only once it is whole and durable, so neither a kill nor a power cut leaves a wrong one.
void Objects::unpack(const Strings& ids) const {
  if (ids.empty()) return;
  const os::WriteAccess caching(os::WriteAccess::allowed);
  for (const char* part : {"/objects", "/unpacking"})
    os::make_directories(own_folder_ + part, {.mode = private_folder});
  const os::TemporaryDirectory staging(own_folder_ + "/unpacking");
  const bool must_last = !temporary_;
  BatchWriter writer(staging.path(), must_last && ids.size() <= few_files);
  repository_.run({"cat-file", "--batch", "--buffer"}, join(ids, "\n") + "\n",
                  [&](std::string_view output) { writer.take(output); });
  if (must_last && ids.size() > few_files) sync_file_system(staging.path());
  for (const std::string& id : ids) os::rename_path(staging.path() + "/" + id, own_folder_ + "/objects/" + id);
}

void Objects::prepare(const std::set<std::string>& commits, const Strings& roots) const {
  Strings ids;
  for (const std::string& line : list_objects(repository_, commits, {"--filter=blob:limit=1m"})) {
    const Strings id_and_path = split(line, " ", 1);
    const auto holds_it = [&](const std::string& root) { return is_under_or_above(id_and_path.back(), root); };
    if (id_and_path.size() == 2 && std::ranges::any_of(roots, holds_it) &&
        !os::exists(own_folder_ + "/objects/" + id_and_path.front())) {
      ids.push_back(id_and_path.front());
    }
  }
  unpack(ids);
}

void Objects::keep_only(const std::set<std::string>& commits) const {
  std::unordered_set<std::string> kept;
  for (const std::string& line : list_objects(repository_, commits, {})) kept.insert(line.substr(0, line.find(' ')));
  for (const char* part : {"/files/", "/objects/"}) {
    for (const std::string& id : os::list_directory(folder_ + part)) {
      if (!kept.contains(id)) os::remove_tree(folder_ + part + id);
    }
  }
  for (const std::string& name : os::list_directory(folder_ + "/unpacking")) {
    const std::string path = folder_ + "/unpacking/" + name;
    const auto status = os::link_status(path);
    if (status && os::unix_time() - static_cast<double>(status->modified_ns) / 1e9 > abandoned_seconds)
      os::remove_tree(path);
  }
}

}  // namespace brine::git
