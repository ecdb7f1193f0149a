#include "os/write.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <utility>

#include "base/digest.h"
#include "base/error.h"
#include "base/text.h"
#include "os/change_watch.h"
#include "os/files.h"
#include "os/journal.h"
#include "os/labels.h"
#include "os/path.h"
#include "os/process.h"

namespace brine::os {
namespace {

constexpr auto unchanged_id = static_cast<unsigned>(-1);
constexpr unsigned private_file = 0600;
constexpr unsigned private_folder = 0700;
constexpr std::size_t largest_attribute = 65536;
constexpr const char* access_list = "system.posix_acl_access";

/// A hidden name in the same folder, so that a rename can put it in place and "*.conf" does not match it meanwhile.
Place temporary_beside(const Place& place) { return place.sibling(".brine-" + to_hex(random_bytes(8))); }

/// Carries over the SELinux label, access lists and the like, as far as the process may.
void copy_extended_attributes(const std::string& from, int to) {
  const ssize_t names_size = llistxattr(from.c_str(), nullptr, 0);
  if (names_size <= 0) return;
  std::string names(names_size, '\0');
  if (llistxattr(from.c_str(), names.data(), names.size()) != names_size) return;
  std::string value(largest_attribute, '\0');
  for (const std::string& name : split(names, std::string_view("\0", 1))) {
    // These vouch for the old content.
    if (name.empty() || name == "security.capability" || name == "security.ima" || name == "security.evm") continue;
    const ssize_t size = lgetxattr(from.c_str(), name.c_str(), value.data(), value.size());
    if (size >= 0) fsetxattr(to, name.c_str(), value.data(), size, 0);
  }
}

/// A new file starts with its folder's default list, which may let in somebody whom the file that it stands for did
/// not.
void drop_access_list(int file, const std::string& path) {
  if (fgetxattr(file, access_list, nullptr, 0) > 0 && fremovexattr(file, access_list) != 0) {
    throw_errno("remove the access list of", path);
  }
}

void sync_folder_of(const Place& place) {
  if (ChangeWatcher* watcher = watcher_of(place.path()); watcher != nullptr && watcher->takes_over_sync(place)) return;
  sync_folder(place.sibling("."));
}

Descriptor open_to_write(const Place& place, int flags) {
  Descriptor file(openat(place.folder(), place.name(), O_WRONLY | O_NOCTTY | O_CLOEXEC | flags, DEFFILEMODE));
  if (!file) throw_errno("write", place.path());
  return file;
}

Descriptor open_or_create(const Place& place, int flags) {
  announce_change(Change::content, place);
  // In a folder like /tmp, O_CREAT is refused for another user's file, even to root.
  return open_to_write(place, flags | O_NOFOLLOW | (place.status() ? 0 : O_CREAT));
}

/// Nothing for a device or a pipe.
std::optional<off_t> length_of(const Descriptor& file) {
  struct stat raw {};
  return fstat(file.get(), &raw) == 0 && S_ISREG(raw.st_mode) ? std::optional(raw.st_size) : std::nullopt;
}

/// Finds out that the disk is full before anything is written, on the file systems that can tell.
void reserve(const Descriptor& file, off_t offset, std::size_t length, const std::string& path) {
  if (fallocate(file.get(), FALLOC_FL_KEEP_SIZE, offset, static_cast<off_t>(length)) == 0) return;
  if (errno == ENOSPC || errno == EDQUOT) throw_errno("write", path);
}

void pour(const Descriptor& from, const std::string& name, const std::function<void(std::string_view)>& consume) {
  constexpr std::size_t chunk_size = 128 * 1024;
  const auto buffer = std::make_unique_for_overwrite<char[]>(chunk_size);
  while (const std::size_t count = read_some(from.get(), buffer.get(), chunk_size, name))
    consume({buffer.get(), count});
}

void remove_entry(const Place& place) {
  if (unlinkat(place.folder(), place.name(), 0) == 0 || errno == ENOENT || errno == ENOTDIR) return;
  const int unlink_error = errno;
  if (const auto status = place.status(); !status || !status->is_directory()) {
    errno = unlink_error;
    throw_errno("remove", place.path());
  }
  place.for_each_child(remove_entry);
  if (unlinkat(place.folder(), place.name(), AT_REMOVEDIR) != 0) throw_errno("remove", place.path());
}

/// False when something of that name exists.
bool make_new_directory(const Place& place, const Attributes& attributes) {
  announce_change(Change::replace, place);
  if (mkdirat(place.folder(), place.name(), attributes.mode ? private_folder : ACCESSPERMS) != 0) {
    if (errno == EEXIST) return false;
    throw_errno("create the folder", place.path());
  }
  set_attributes(place, attributes);
  return true;
}

timespec to_timespec(std::optional<long long> nanoseconds) {
  constexpr long long per_second = 1'000'000'000;
  if (!nanoseconds) return {0, UTIME_NOW};
  const long long fraction = (*nanoseconds % per_second + per_second) % per_second;
  return {(*nanoseconds - fraction) / per_second, fraction};
}

void rename_into_place(const Place& temporary, const Place& place) {
  const int result = renameat(temporary.folder(), temporary.name(), place.folder(), place.name());
  const int error = errno;
  unlinkat(temporary.folder(), temporary.name(), 0);  // a rename between two names of one file leaves both
  errno = error;
  if (result != 0) throw_errno("create", place.path());
}

}  // namespace

AtomicFile::AtomicFile(Place place, const Attributes& attributes) : place_(std::move(place)) {
  announce_change(Change::replace, place_);
  const auto old = place_.status();
  if (old && old->type == FileStatus::Type::other) {
    throw Error("Refusing to replace {}: it is a device, a pipe or a socket", place_.path());
  }
  const bool replaces = old && old->is_file();
  const unsigned first_mode = replaces || attributes.mode ? private_file : DEFFILEMODE;
  temporary_ = temporary_beside(place_);
  file_ = Descriptor(openat(place_.folder(), temporary_->name(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, first_mode));
  if (!file_) throw_errno("write", place_.path());
  try {
    Attributes wanted = attributes;
    if (replaces) {
      drop_access_list(file_.get(), place_.path());
      // Somebody who may replace a file may still be unable to give it away.
      if (fchown(file_.get(), old->uid, old->gid) != 0 && errno != EPERM)
        throw_errno("change the owner of", place_.path());
      copy_extended_attributes(place_.path(), file_.get());
      check_label_was_kept(file_.get(), place_.path());
      wanted.mode = wanted.mode.value_or(old->mode);
    } else {
      give_default_label(file_.get(), place_.path());
    }
    take_attributes(wanted);
  } catch (...) {
    unlinkat(place_.folder(), temporary_->name(), 0);
    throw;
  }
}

void AtomicFile::take_attributes(const Attributes& attributes) {
  if ((attributes.uid || attributes.gid) &&
      fchown(file_.get(), attributes.uid.value_or(unchanged_id), attributes.gid.value_or(unchanged_id)) != 0) {
    throw_errno("change the owner of", place_.path());
  }
  if (attributes.mode && fchmod(file_.get(), *attributes.mode) != 0) throw_errno("change the mode of", place_.path());
}

AtomicFile::~AtomicFile() {
  if (temporary_) unlinkat(place_.folder(), temporary_->name(), 0);
}

void AtomicFile::write(std::string_view data) {
  // The kernel drops the setuid and setgid bits when anybody but root writes.
  struct stat before {};
  const bool drops_bits =
      geteuid() != 0 && fstat(file_.get(), &before) == 0 && (before.st_mode & (S_ISUID | S_ISGID)) != 0;
  write_all(file_.get(), data, place_.path());
  if (drops_bits) take_attributes({.mode = before.st_mode & ALLPERMS});
}

void AtomicFile::skip_to(std::uint64_t offset) {
  const auto position = static_cast<off_t>(offset);
  if (ftruncate(file_.get(), position) != 0 || lseek(file_.get(), position, SEEK_SET) < 0)
    throw_errno("write", place_.path());
}

void AtomicFile::duplicate(const Place& original, unsigned mode) {
  const Descriptor source = original.open_file();
  drop_access_list(file_.get(), place_.path());
  std::string list(largest_attribute, '\0');
  const ssize_t size = fgetxattr(source.get(), access_list, list.data(), list.size());
  // With a list, the group's bits are the most that anybody in it gets. Without, they would be the group's own.
  if (size > 0 && fsetxattr(file_.get(), access_list, list.data(), size, 0) != 0) mode &= ~S_IRWXG;
  take_attributes({.mode = mode});
  pour(source, original.path(), [&](std::string_view piece) { write(piece); });
}

void AtomicFile::commit(bool durable) {
  if (durable && fsync(file_.get()) != 0) throw_errno("write", place_.path());
  file_.close();
  if (renameat(place_.folder(), temporary_->name(), place_.folder(), place_.name()) == 0) {
    temporary_.reset();
    if (durable) sync_folder_of(place_);
    return;
  }
  if (errno != EBUSY) throw_errno("write", place_.path());
  // The file is a mount point, as /etc/hosts is in a container, and can only be written over.
  const Descriptor content = temporary_->open_file();
  const Descriptor target = open_to_write(place_, O_TRUNC | O_NOFOLLOW);
  pour(content, place_.path(), [&](std::string_view piece) { write_all(target.get(), piece, place_.path()); });
  if (const auto made = temporary_->status()) set_attributes(place_, {made->mode, made->uid, made->gid});
}

void write_file(const Place& place, std::string_view data, const Attributes& attributes) {
  AtomicFile file(place, attributes);
  file.write(data);
  file.commit();
}

void copy_file(const std::string& from, const Place& to, const Attributes& attributes) {
  AtomicFile file(to, attributes);
  read_chunks(from, [&](std::string_view piece) { file.write(piece); });
  file.commit();
}

void duplicate_file(const Place& from, const Place& to, const Attributes& attributes) {
  AtomicFile file(to, {private_file, attributes.uid, attributes.gid});
  file.duplicate(from, attributes.mode.value_or(from.status().value_or(FileStatus{}).mode));
  file.commit();
}

void overwrite_in_place(const std::string& path, std::string_view data) {
  require_write_access(path);
  write_all(open_to_write(path, O_TRUNC).get(), data, path);
}

void write_in_place(const Place& place, std::string_view data) {
  const std::string& path = place.path();
  const Descriptor file = open_or_create(place, 0);
  const auto old_length = length_of(file);
  const auto new_length = static_cast<off_t>(data.size());
  if (old_length) reserve(file, 0, data.size(), path);
  write_all(file.get(), data, path);
  if (old_length > new_length && ftruncate(file.get(), new_length) != 0) throw_errno("write", path);
}

void append_in_place(const Place& place, std::string_view data) {
  const std::string& path = place.path();
  const Descriptor file = open_or_create(place, O_APPEND);
  if (const auto length = length_of(file)) reserve(file, *length, data.size(), path);
  write_all(file.get(), data, path);
}

void make_directories(const std::string& path, const Attributes& attributes) {
  if (path.empty() || is_directory(path)) return;
  check_write_access(path);
  const std::string folder(rstrip(path, "/"));
  make_directories(dir_name(folder), attributes);
  if (!make_new_directory(folder, attributes) && !is_directory(folder)) {
    throw Error("Cannot create the folder {}: File exists", folder);
  }
}

Place make_directories_without_links(const std::string& path, const Attributes& attributes) {
  const std::string name = base_name(path);
  if (name.empty()) return path;
  Place place = make_directories_without_links(dir_name(path), attributes).child(name);
  make_directory(place, attributes);
  return place;
}

void make_directory(const Place& place, const Attributes& attributes) {
  if (!place.status() && make_new_directory(place, attributes)) return;
  const FileStatus status = place.status().value_or(FileStatus{});
  if (status.is_directory()) return;
  throw Error("Cannot create the folder {}: {} is in the way", place.path(), status.is_symlink() ? "a link" : "a file");
}

bool remove_file(const std::string& path) {
  announce_change(Change::replace, path);
  if (unlink(c_string(path)) == 0) return true;
  if (errno == ENOENT || errno == ENOTDIR) return false;
  throw_errno("remove", path);
}

void remove_directory(const Place& place) {
  announce_change(Change::replace, place);
  if (unlinkat(place.folder(), place.name(), AT_REMOVEDIR) != 0) throw_errno("remove", place.path());
}

void remove_tree(const Place& place) {
  check_write_access(place.path());
  // With a slash at its end, the name of a link would stand for its target.
  const std::string entry(rstrip(c_string(place.path()), "/"));
  const std::string name = base_name(entry);
  if (name.empty() || name == "." || name == "..") throw Error("Refusing to remove '{}'", place.path());
  const Place top = entry == place.path() ? place : Place(entry);
  announce_change(Change::remove_tree, top);
  remove_entry(top);
}

bool rename_within_mount(const std::string& from, const std::string& to) {
  if (watched_rename(from, to)) return true;
  if (errno == EXDEV) return false;
  throw_errno("move", fmt::format("{} to {}", from, to));
}

void rename_path(const std::string& from, const std::string& to) {
  if (!rename_within_mount(from, to)) throw_errno("move", fmt::format("{} to {}", from, to));
}

void set_attributes(const Place& place, const Attributes& attributes) {
  const std::string& path = place.path();
  announce_change(Change::attributes, place);
  const auto before = place.status();
  if (!before) throw Error("Cannot change {}: No such file or directory", path);
  const unsigned uid = attributes.uid.value_or(before->uid);
  const unsigned gid = attributes.gid.value_or(before->gid);
  if ((uid != before->uid || gid != before->gid) &&
      fchownat(place.folder(), place.name(), uid, gid, AT_SYMLINK_NOFOLLOW) != 0) {
    throw_errno("change the owner of", path);
  }
  if (!attributes.mode || before->is_symlink()) return;
  // Only glibc 2.32 and later can keep fchmodat() from following a link, which they do in this way.
  const Descriptor pinned(openat(place.folder(), place.name(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  struct stat found {};
  if (!pinned || fstat(pinned.get(), &found) != 0) throw_errno("change the mode of", path);
  if (S_ISLNK(found.st_mode)) throw Error("Cannot change the mode of {}: a link has taken its place", path);
  if (chmod(fmt::format("/proc/self/fd/{}", pinned.get()).c_str(), *attributes.mode) == 0) return;
  // A chroot may lack /proc.
  if (errno != ENOENT || exists("/proc/self") || fchmodat(place.folder(), place.name(), *attributes.mode, 0) != 0) {
    throw_errno("change the mode of", path);
  }
}

void set_times(const Place& place, std::optional<long long> accessed_ns, std::optional<long long> modified_ns) {
  announce_change(Change::times, place);
  const timespec times[] = {to_timespec(accessed_ns), to_timespec(modified_ns)};
  if (utimensat(place.folder(), place.name(), times, AT_SYMLINK_NOFOLLOW) != 0) {
    throw_errno("change the times of", place.path());
  }
}

void make_symlink(const std::string& target, const Place& place) {
  announce_change(Change::replace, place);
  const Place temporary = temporary_beside(place);
  if (symlinkat(c_string(target), temporary.folder(), temporary.name()) != 0) throw_errno("create", place.path());
  rename_into_place(temporary, place);
}

void make_hard_link(const Place& target, const Place& place) {
  announce_change(Change::replace, place);
  const Place temporary = temporary_beside(place);
  if (linkat(target.folder(), target.name(), temporary.folder(), temporary.name(), 0) != 0) {
    throw_errno("create", place.path());
  }
  rename_into_place(temporary, place);
}

unsigned set_umask(unsigned mask) { return umask(mask); }

TemporaryDirectory::TemporaryDirectory(const std::string& parent) {
  std::string folder = parent.empty() ? get_env("TMPDIR").value_or("") : parent;
  if (folder.empty()) folder = "/tmp";
  path_ = join_path(folder, "brine-XXXXXX");
  if (mkdtemp(path_.data()) == nullptr) throw_errno("create a folder in", folder);
  set_scratch(path_, true);
}

TemporaryDirectory::~TemporaryDirectory() {
  set_scratch(path_, false);
  try {
    remove_entry(path_);
  } catch (const Error&) {
    // A destructor has nobody to tell, and what is left is private scratch.
  }
}

std::optional<Descriptor> lock_file(const std::string& path, bool wait) {
  Descriptor file(open(c_string(path), O_RDWR | O_CREAT | O_CLOEXEC, private_file));
  if (!file) throw_errno("lock", path);
  while (flock(file.get(), wait ? LOCK_EX : LOCK_EX | LOCK_NB) != 0) {
    if (errno == EWOULDBLOCK) return std::nullopt;
    if (errno != EINTR) throw_errno("lock", path);
  }
  return file;
}

}  // namespace brine::os
