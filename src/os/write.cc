#include "os/write.h"

#include <dirent.h>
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
#include "os/files.h"
#include "os/path.h"
#include "os/process.h"

namespace brine::os {
namespace {

constexpr auto unchanged_id = static_cast<unsigned>(-1);
constexpr unsigned private_file = 0600;
constexpr unsigned private_folder = 0700;

thread_local WriteAccess::Rule current_rule = WriteAccess::allowed;

/// A hidden name in the same folder, so that a rename can put it in place and "*.conf" does not match it meanwhile.
std::string temporary_name_beside(const std::string& path) {
  return join_path(dir_name(path), ".brine-" + to_hex(random_bytes(8)));
}

/// Carries over the SELinux label, access lists and the like, as far as the process may.
void copy_extended_attributes(const std::string& from, int to) {
  const ssize_t names_size = llistxattr(from.c_str(), nullptr, 0);
  if (names_size <= 0) return;
  std::string names(names_size, '\0');
  if (llistxattr(from.c_str(), names.data(), names.size()) != names_size) return;
  constexpr std::size_t largest_value = 65536;
  std::string value(largest_value, '\0');
  for (const std::string& name : split(names, std::string_view("\0", 1))) {
    // These vouch for the old content.
    if (name.empty() || name == "security.capability" || name == "security.ima" || name == "security.evm") continue;
    const ssize_t size = lgetxattr(from.c_str(), name.c_str(), value.data(), value.size());
    if (size >= 0) fsetxattr(to, name.c_str(), value.data(), size, 0);
  }
}

void sync_folder_of(const std::string& path) {
  const std::string parent = dir_name(path);
  const Descriptor folder(open(parent.empty() ? "." : parent.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder && fsync(folder.get()) != 0 && errno != EINVAL) throw_errno("write", path);
}

Descriptor open_to_overwrite(const std::string& path) {
  Descriptor file(open(c_string(path), O_WRONLY | O_TRUNC | O_CLOEXEC));
  if (!file) throw_errno("write", path);
  return file;
}

/// Works through descriptors, so that a folder which is swapped for a link meanwhile does not lead it elsewhere.
void remove_entry(int parent, const std::string& name, const std::string& path) {
  if (unlinkat(parent, name.c_str(), 0) == 0 || errno == ENOENT || errno == ENOTDIR) return;
  const int unlink_error = errno;
  const int folder = openat(parent, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (folder < 0) {
    if (errno == ENOTDIR || errno == ELOOP) errno = unlink_error;
    throw_errno("remove", path);
  }
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(fdopendir(folder), closedir);
  if (!listing) throw_errno("remove", path);
  Strings children;
  while (const dirent* entry = readdir(listing.get())) children.emplace_back(entry->d_name);
  for (const std::string& child : children) {
    if (child != "." && child != "..") remove_entry(folder, child, join_path(path, child));
  }
  if (unlinkat(parent, name.c_str(), AT_REMOVEDIR) != 0) throw_errno("remove", path);
}

timespec to_timespec(std::optional<long long> nanoseconds) {
  constexpr long long per_second = 1'000'000'000;
  if (!nanoseconds) return {0, UTIME_NOW};
  const long long fraction = (*nanoseconds % per_second + per_second) % per_second;
  return {(*nanoseconds - fraction) / per_second, fraction};
}

void rename_into_place(const std::string& temporary, const std::string& path) {
  const int result = rename(temporary.c_str(), c_string(path));
  const int error = errno;
  unlink(temporary.c_str());  // a rename between two names of one file leaves both
  errno = error;
  if (result != 0) throw_errno("create", path);
}

}  // namespace

WriteAccess::WriteAccess(Rule rule) : outer_(std::exchange(current_rule, rule)) {}
WriteAccess::~WriteAccess() { current_rule = outer_; }

void require_write_access(std::string_view subject) {
  if (current_rule == WriteAccess::forbidden) throw Error("Refusing to change {} while only planning", subject);
}

AtomicFile::AtomicFile(std::string path, const Attributes& attributes) : path_(std::move(path)) {
  require_write_access(path_);
  const std::string temporary = temporary_name_beside(c_string(path_));
  const auto old = link_status(path_);
  const bool replaces = old && old->is_file();
  const unsigned first_mode = replaces || attributes.mode ? private_file : DEFFILEMODE;
  file_ = Descriptor(open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, first_mode));
  if (!file_) throw_errno("write", path_);
  temporary_path_ = temporary;
  try {
    Attributes wanted = attributes;
    if (replaces) {
      // Somebody who may replace a file may still be unable to give it away.
      if (fchown(file_.get(), old->uid, old->gid) != 0 && errno != EPERM) throw_errno("change the owner of", path_);
      copy_extended_attributes(path_, file_.get());
      wanted.mode = wanted.mode.value_or(old->mode);
    }
    take_attributes(wanted);
  } catch (...) {
    unlink(temporary_path_.c_str());
    throw;
  }
}

void AtomicFile::take_attributes(const Attributes& attributes) {
  if ((attributes.uid || attributes.gid) &&
      fchown(file_.get(), attributes.uid.value_or(unchanged_id), attributes.gid.value_or(unchanged_id)) != 0) {
    throw_errno("change the owner of", path_);
  }
  if (attributes.mode && fchmod(file_.get(), *attributes.mode) != 0) throw_errno("change the mode of", path_);
}

AtomicFile::~AtomicFile() {
  if (!temporary_path_.empty()) unlink(temporary_path_.c_str());
}

void AtomicFile::write(std::string_view data) {
  // The kernel drops the setuid and setgid bits when anybody but root writes.
  struct stat before {};
  const bool drops_bits =
      geteuid() != 0 && fstat(file_.get(), &before) == 0 && (before.st_mode & (S_ISUID | S_ISGID)) != 0;
  write_all(file_.get(), data, path_);
  if (drops_bits) take_attributes({.mode = before.st_mode & ALLPERMS});
}

void AtomicFile::commit(bool durable) {
  if (durable && fsync(file_.get()) != 0) throw_errno("write", path_);
  file_.close();
  if (rename(temporary_path_.c_str(), path_.c_str()) == 0) {
    temporary_path_.clear();
    if (durable) sync_folder_of(path_);
    return;
  }
  if (errno != EBUSY) throw_errno("write", path_);
  // The file is a mount point, as /etc/hosts is in a container, and can only be written over.
  const Descriptor target = open_to_overwrite(path_);
  read_chunks(temporary_path_, [&](std::string_view piece) { write_all(target.get(), piece, path_); });
  if (const auto made = status(temporary_path_)) set_attributes(path_, {made->mode, made->uid, made->gid});
}

void write_file(const std::string& path, std::string_view data, const Attributes& attributes) {
  AtomicFile file(path, attributes);
  file.write(data);
  file.commit();
}

void copy_file(const std::string& from, const std::string& to, const Attributes& attributes) {
  AtomicFile file(to, attributes);
  read_chunks(from, [&](std::string_view piece) { file.write(piece); });
  file.commit();
}

void overwrite_in_place(const std::string& path, std::string_view data) {
  require_write_access(path);
  write_all(open_to_overwrite(path).get(), data, path);
}

void make_directories(const std::string& path, const Attributes& attributes) {
  if (path.empty() || is_directory(path)) return;
  require_write_access(path);
  const std::string folder(rstrip(path, "/"));
  make_directories(dir_name(folder), attributes);
  if (mkdir(c_string(folder), attributes.mode ? private_folder : ACCESSPERMS) == 0) {
    set_attributes(folder, attributes);
    return;
  }
  if (errno != EEXIST || !is_directory(folder)) throw_errno("create the folder", folder);
}

bool remove_file(const std::string& path) {
  require_write_access(path);
  if (unlink(c_string(path)) == 0) return true;
  if (errno == ENOENT || errno == ENOTDIR) return false;
  throw_errno("remove", path);
}

void remove_directory(const std::string& path) {
  require_write_access(path);
  if (rmdir(c_string(path)) != 0) throw_errno("remove", path);
}

void remove_tree(const std::string& path) {
  require_write_access(path);
  // With a slash at its end, the name of a link would stand for its target.
  const std::string entry(rstrip(c_string(path), "/"));
  const std::string name = base_name(entry);
  if (name.empty() || name == "." || name == "..") throw Error("Refusing to remove '{}'", path);
  remove_entry(AT_FDCWD, entry, entry);
}

void rename_path(const std::string& from, const std::string& to) {
  require_write_access(from);
  if (rename(c_string(from), c_string(to)) != 0) throw_errno("move", fmt::format("{} to {}", from, to));
}

void set_attributes(const std::string& path, const Attributes& attributes) {
  require_write_access(path);
  const auto before = link_status(path);
  if (!before) throw Error("Cannot change {}: No such file or directory", path);
  const unsigned uid = attributes.uid.value_or(before->uid);
  const unsigned gid = attributes.gid.value_or(before->gid);
  if ((uid != before->uid || gid != before->gid) && lchown(path.c_str(), uid, gid) != 0) {
    throw_errno("change the owner of", path);
  }
  if (!attributes.mode || before->is_symlink()) return;
  if (fchmodat(AT_FDCWD, path.c_str(), *attributes.mode, AT_SYMLINK_NOFOLLOW) == 0) return;
  // The C library needs /proc for the above, which a chroot may lack.
  if (errno != EOPNOTSUPP || exists("/proc/self") || chmod(path.c_str(), *attributes.mode) != 0) {
    throw_errno("change the mode of", path);
  }
}

void set_times(const std::string& path, std::optional<long long> accessed_ns, std::optional<long long> modified_ns) {
  require_write_access(path);
  const timespec times[] = {to_timespec(accessed_ns), to_timespec(modified_ns)};
  if (utimensat(AT_FDCWD, c_string(path), times, 0) != 0) throw_errno("change the times of", path);
}

void make_symlink(const std::string& target, const std::string& path) {
  require_write_access(path);
  const std::string temporary = temporary_name_beside(path);
  if (symlink(c_string(target), c_string(temporary)) != 0) throw_errno("create", path);
  rename_into_place(temporary, path);
}

void make_hard_link(const std::string& target, const std::string& path) {
  require_write_access(path);
  const std::string temporary = temporary_name_beside(path);
  if (link(c_string(target), c_string(temporary)) != 0) throw_errno("create", path);
  rename_into_place(temporary, path);
}

unsigned set_umask(unsigned mask) { return umask(mask); }

TemporaryDirectory::TemporaryDirectory(const std::string& parent) {
  std::string folder = parent.empty() ? get_env("TMPDIR").value_or("") : parent;
  if (folder.empty()) folder = "/tmp";
  path_ = join_path(folder, "brine-XXXXXX");
  if (mkdtemp(path_.data()) == nullptr) throw_errno("create a folder in", folder);
}

TemporaryDirectory::~TemporaryDirectory() {
  try {
    remove_entry(AT_FDCWD, path_, path_);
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
