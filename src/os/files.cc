#include "os/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <memory>

#include "base/digest.h"
#include "os/descriptor.h"
#include "os/kernel_calls.h"
#include "os/path.h"
#include "os/place.h"

namespace brine::os {
namespace {

constexpr std::size_t chunk_size = 128 * 1024;
constexpr int max_link_depth = 40;

bool is_missing(int error) { return error == ENOENT || error == ENOTDIR; }

/// 0 for what cannot be looked at.
mode_t mode_if_visible(const std::string& path) {
  struct stat raw {};
  return path.find('\0') == std::string::npos && stat(path.c_str(), &raw) == 0 ? raw.st_mode : 0;
}

Descriptor try_to_open(const std::string& path) { return Descriptor(open(c_string(path), O_RDONLY | O_CLOEXEC)); }

Descriptor open_for_reading(const std::string& path) {
  Descriptor file = try_to_open(path);
  if (!file) throw_errno("read", path);
  return file;
}

std::uint64_t size_of(const Descriptor& file) {
  struct stat raw {};
  return fstat(file.get(), &raw) == 0 ? raw.st_size : 0;
}

/// Shorter than `length` only at the end of the file.
std::string read_up_to(const Descriptor& file, std::size_t length, const std::string& path) {
  std::string data;
  std::size_t filled = 0;
  while (filled < length) {
    data.resize(std::min(length, filled + std::max(filled, chunk_size)));
    const std::size_t count = read_some(file.get(), data.data() + filled, data.size() - filled, path);
    if (count == 0) break;
    filled += count;
  }
  data.resize(filled);
  return data;
}

std::string resolve(const std::string& absolute, int depth) {
  char resolved[PATH_MAX];
  if (realpath(c_string(absolute), resolved) != nullptr) return resolved;
  const std::string parent = resolve(dir_name(absolute), depth);
  std::string path = normalize_path(join_path(parent, base_name(absolute)));
  struct stat raw {};
  const bool dangles = lstat(path.c_str(), &raw) == 0 && S_ISLNK(raw.st_mode);
  return dangles && depth < max_link_depth ? resolve(join_path(parent, read_link(path)), depth + 1) : path;
}

}  // namespace

std::optional<FileStatus> status(const std::string& path) { return Place(path).target_status(); }
std::optional<FileStatus> link_status(const std::string& path) { return Place(path).status(); }

bool exists(const std::string& path) { return mode_if_visible(path) != 0; }
bool is_file(const std::string& path) { return S_ISREG(mode_if_visible(path)); }
bool is_directory(const std::string& path) { return S_ISDIR(mode_if_visible(path)); }

std::string read_file(const std::string& path) {
  const Descriptor file = open_for_reading(path);
  return read_all(file.get(), path, size_of(file));
}

std::optional<std::string> read_file_if_exists(const std::string& path) {
  const Descriptor file = try_to_open(path);
  if (file) return read_all(file.get(), path, size_of(file));
  if (is_missing(errno)) return std::nullopt;
  throw_errno("read", path);
}

std::string read_range(const std::string& path, std::uint64_t offset, std::size_t length) {
  const Descriptor file = open_for_reading(path);
  const std::uint64_t size = size_of(file);
  if (size == 0 && offset == 0) return read_up_to(file, length, path);  // the files of /proc have no size
  if (offset >= size) return {};
  if (offset > 0 && lseek(file.get(), static_cast<off_t>(offset), SEEK_SET) < 0) throw_errno("read", path);
  return read_up_to(file, std::min<std::uint64_t>(length, size - offset), path);
}

void read_chunks(const std::string& path, const std::function<void(std::string_view)>& consume) {
  const Descriptor file = open_for_reading(path);
  const auto buffer = std::make_unique_for_overwrite<char[]>(chunk_size);
  while (const std::size_t count = read_some(file.get(), buffer.get(), chunk_size, path)) {
    consume({buffer.get(), count});
  }
}

bool same_content(const std::string& first, const std::string& second) {
  const Descriptor left = open_for_reading(first);
  const Descriptor right = open_for_reading(second);
  // Sizes decide nothing, because those of the files in /proc and /sys are made up.
  constexpr std::size_t least_length = 4096;
  const std::size_t length = std::clamp<std::uint64_t>(size_of(left) + 1, least_length, chunk_size);
  while (true) {
    const std::string piece = read_up_to(left, length, first);
    if (piece != read_up_to(right, length, second)) return false;
    if (piece.size() < length) return true;
  }
}

std::string hash_file(const std::string& path, std::string_view algorithm) {
  Digest digest(algorithm);
  read_chunks(path, [&](std::string_view piece) { digest.update(piece); });
  return to_hex(digest.finish());
}

std::vector<std::string> list_directory(const std::string& path) {
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(c_string(path)), closedir);
  if (!folder) {
    if (is_missing(errno)) return {};
    throw_errno("list", path);
  }
  std::vector<std::string> names;
  while (const dirent* entry = readdir(folder.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  std::sort(names.begin(), names.end());
  return names;
}

std::vector<std::string> glob_paths(const std::string& pattern) {
  glob_t found{};
  std::vector<std::string> paths;
  if (glob(c_string(pattern), GLOB_NOSORT | GLOB_NOESCAPE, nullptr, &found) == 0) {
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  }
  globfree(&found);
  std::sort(paths.begin(), paths.end());
  return paths;
}

std::string read_link(const std::string& path) { return Place(path).link_target(); }

std::string real_path(const std::string& path) {
  const std::string absolute = is_absolute(path) ? path : join_path(current_directory(), path);
  // Most paths have no link, which the kernel can say in one call, and not one for each part.
  const kernel::OpenHow how{.flags = O_PATH | O_CLOEXEC, .resolve = kernel::resolve_no_symlinks};
  const Descriptor plain(static_cast<int>(syscall(kernel::openat2, AT_FDCWD, c_string(absolute), &how, sizeof how)));
  return plain && !absolute.starts_with("//") ? normalize_path(absolute) : resolve(absolute, 0);
}

std::string current_directory() {
  char path[PATH_MAX];
  if (getcwd(path, sizeof path) == nullptr) throw_errno("find", "the current folder");
  return path;
}

}  // namespace brine::os
