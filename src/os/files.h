#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// Reading the file system. A path that does not exist gives an empty optional where there is one; every other
/// failure throws an Error that names the path.
namespace brine::os {

struct FileStatus {
  enum class Type { regular, directory, symlink, other };

  Type type = Type::other;
  unsigned mode = 0;      // permission bits, with setuid, setgid and sticky
  unsigned raw_mode = 0;  // st_mode as it is
  unsigned uid = 0;
  unsigned gid = 0;
  std::uint64_t size = 0;
  std::uint64_t inode = 0;
  std::uint64_t device = 0;
  std::uint64_t links = 0;
  std::int64_t accessed_ns = 0;
  std::int64_t modified_ns = 0;
  std::int64_t changed_ns = 0;

  bool is_file() const { return type == Type::regular; }
  bool is_directory() const { return type == Type::directory; }
  bool is_symlink() const { return type == Type::symlink; }
};

/// Of what a symbolic link points to.
std::optional<FileStatus> status(const std::string& path);
/// Of the link itself.
std::optional<FileStatus> link_status(const std::string& path);

// These three follow links, and answer false for what they may not look at.
bool exists(const std::string& path);
bool is_file(const std::string& path);
bool is_directory(const std::string& path);

std::string read_file(const std::string& path);
std::optional<std::string> read_file_if_exists(const std::string& path);
/// Up to `length` bytes from `offset`.
std::string read_range(const std::string& path, std::uint64_t offset, std::size_t length);
/// Hands over the file in pieces, so that its size does not matter.
void read_chunks(const std::string& path, const std::function<void(std::string_view)>& consume);
/// Compares in pieces.
bool same_content(const std::string& first, const std::string& second);
/// The hash in hexadecimal.
std::string hash_file(const std::string& path, std::string_view algorithm);

/// Sorted names; none for a folder that does not exist.
std::vector<std::string> list_directory(const std::string& path);
/// Sorted paths that match a shell pattern.
std::vector<std::string> glob_paths(const std::string& pattern);
std::string read_link(const std::string& path);
/// Absolute, with every link resolved as far as the path exists.
std::string real_path(const std::string& path);
std::string current_directory();

}  // namespace brine::os
