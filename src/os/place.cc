#include "os/place.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "os/kernel_calls.h"
#include "os/path.h"

namespace brine::os {
namespace {

std::int64_t nanoseconds(const timespec& time) { return time.tv_sec * 1'000'000'000LL + time.tv_nsec; }

FileStatus::Type type_of(mode_t mode) {
  if (S_ISREG(mode)) return FileStatus::Type::regular;
  if (S_ISDIR(mode)) return FileStatus::Type::directory;
  return S_ISLNK(mode) ? FileStatus::Type::symlink : FileStatus::Type::other;
}

std::optional<FileStatus> examine(const Place& place, int flags) {
  struct stat raw {};
  if (fstatat(place.folder(), place.name(), &raw, flags) != 0) {
    if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
    throw_errno("examine", place.path());
  }
  return FileStatus{.type = type_of(raw.st_mode),
                    .mode = raw.st_mode & ALLPERMS,
                    .raw_mode = raw.st_mode,
                    .uid = raw.st_uid,
                    .gid = raw.st_gid,
                    .size = static_cast<std::uint64_t>(raw.st_size),
                    .inode = raw.st_ino,
                    .device = raw.st_dev,
                    .links = raw.st_nlink,
                    .accessed_ns = nanoseconds(raw.st_atim),
                    .modified_ns = nanoseconds(raw.st_mtim),
                    .changed_ns = nanoseconds(raw.st_ctim)};
}

std::shared_ptr<const Descriptor> open_folder(const Place& place, int access) {
  Descriptor folder(openat(place.folder(), place.name(), access | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (folder) return std::make_shared<const Descriptor>(std::move(folder));
  const int error = errno;
  if (const auto status = place.status(); status && status->is_symlink()) {
    throw Error("Refusing to follow the link {}", place.path());
  }
  errno = error;
  throw_errno("open the folder", place.path());
}

Strings names_in(const Descriptor& folder, const std::string& path) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(fdopendir(fcntl(folder.get(), F_DUPFD_CLOEXEC, 0)), closedir);
  if (!listing) throw_errno("list", path);
  Strings names;
  while (const dirent* entry = readdir(listing.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  return sorted(std::move(names));
}

void walk_from(const Place& folder, const PlaceVisitor& visit, int depth) {
  folder.for_each_child([&](const Place& child) {
    const auto status = child.status();
    if (status && visit(child, *status, depth) && status->is_directory()) walk_from(child, visit, depth + 1);
  });
}

}  // namespace

Place::Place(std::string path) : name_(path), path_(std::move(path)) {}
Place::Place(const char* path) : Place(std::string(path)) {}

Place::Place(std::shared_ptr<const Descriptor> folder, std::string name, std::string path)
    : folder_(std::move(folder)), name_(std::move(name)), path_(std::move(path)) {}

Place Place::without_links(const std::string& path) {
  const std::string name = base_name(path);
  if (name.empty()) return path;
  // The kernel can do it in one call. Where that fails, going part by part finds what to say.
  const std::string folder = dir_name(path);
  const kernel::OpenHow how{.flags = O_PATH | O_DIRECTORY | O_CLOEXEC, .resolve = kernel::resolve_no_symlinks};
  Descriptor opened(static_cast<int>(syscall(kernel::openat2, AT_FDCWD, c_string(folder), &how, sizeof how)));
  if (!opened) return without_links(folder).child(name);
  return {std::make_shared<const Descriptor>(std::move(opened)), name, join_path(folder, name)};
}

Place Place::child(const std::string& name) const { return {open_folder(*this, O_PATH), name, join_path(path_, name)}; }

Place Place::sibling(const std::string& name) const {
  return {folder_, join_path(dir_name(name_), name), join_path(dir_name(path_), name)};
}

std::optional<FileStatus> Place::status() const { return examine(*this, AT_SYMLINK_NOFOLLOW); }
std::optional<FileStatus> Place::target_status() const { return examine(*this, 0); }

std::string Place::link_target() const {
  char target[PATH_MAX];
  const ssize_t length = readlinkat(folder(), name(), target, sizeof target);
  if (length < 0) throw_errno("read the link", path_);
  return {target, static_cast<std::size_t>(length)};
}

Descriptor Place::open_file() const {
  Descriptor file(openat(folder(), name(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  struct stat raw {};
  if (!file || fstat(file.get(), &raw) != 0) throw_errno("read", path_);
  if (!S_ISREG(raw.st_mode)) throw Error("Cannot read {}: it is not a regular file", path_);
  return file;
}

void Place::for_each_child(const std::function<void(const Place&)>& visit) const {
  if (!status()) return;
  const auto opened = open_folder(*this, O_RDONLY);
  for (const std::string& name : names_in(*opened, path_)) visit(Place(opened, name, join_path(path_, name)));
}

int Place::folder() const { return folder_ ? folder_->get() : AT_FDCWD; }

void walk(const Place& folder, const PlaceVisitor& visit) { walk_from(folder, visit, 0); }

}  // namespace brine::os
