#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "os/descriptor.h"
#include "os/place.h"

/// Changing the file system. Every failure throws an Error that names the path.
namespace brine::os {

/// While one that forbids lives, every function of `os` that changes the machine throws on this thread. States are
/// planned under one, which is why a dry run cannot write. Filling a cache allows writes again for a moment.
class WriteAccess {
 public:
  enum Rule { forbidden, allowed };

  explicit WriteAccess(Rule rule);
  WriteAccess(const WriteAccess&) = delete;
  WriteAccess& operator=(const WriteAccess&) = delete;
  ~WriteAccess();

 private:
  Rule outer_;
};

/// Throws while writes are forbidden; `subject` is for the error.
void require_write_access(std::string_view subject);

/// What is left out stays as the file has it or, for a new file, as the umask and the process give it.
struct Attributes {
  std::optional<unsigned> mode{};
  std::optional<unsigned> uid{};
  std::optional<unsigned> gid{};
};

/// Replaces a file whole or not at all. The new one has its final owner and mode before it holds anything, and the
/// old one's access list, never its folder's default one. A device, a pipe or a socket is not replaced.
class AtomicFile {
 public:
  explicit AtomicFile(Place place, const Attributes& attributes = {});
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  /// Discards what was written, unless it was committed.
  ~AtomicFile();

  void write(std::string_view data);
  /// Goes on at `offset`, leaving a hole before it.
  void skip_to(std::uint64_t offset);
  /// Takes the access list of a regular file, which is not reached through a link, then `mode`, then its content.
  void duplicate(const Place& original, unsigned mode);
  /// With `durable`, the content and the rename have reached the disk on return.
  void commit(bool durable = true);

 private:
  void take_attributes(const Attributes& attributes);

  Place place_;
  std::optional<Place> temporary_;
  Descriptor file_;
};

/// Through an AtomicFile, durably.
void write_file(const Place& place, std::string_view data, const Attributes& attributes = {});
/// Makes the folder and any missing parents; those that exist are left as they are.
void make_directories(const std::string& path, const Attributes& attributes = {});
/// The same for an absolute path on which no link may lie.
Place make_directories_without_links(const std::string& path, const Attributes& attributes = {});
/// Makes one folder. One that exists is left as it is; a link to one is an error.
void make_directory(const Place& place, const Attributes& attributes = {});
/// False when there was nothing to remove.
bool remove_file(const std::string& path);
/// Follows no links.
void remove_tree(const Place& place);
void rename_path(const std::string& from, const std::string& to);
/// False when the two lie on different mounts.
bool rename_within_mount(const std::string& from, const std::string& to);
/// Changes a link itself, never what it points to; a link has no mode.
void set_attributes(const Place& place, const Attributes& attributes);
/// Nanoseconds since 1970; what is left out becomes the present. A link itself gets them.
void set_times(const Place& place, std::optional<long long> accessed_ns, std::optional<long long> modified_ns);
/// Replaces a file or link in one step.
void make_symlink(const std::string& target, const Place& place);
void make_hard_link(const Place& target, const Place& place);
/// In pieces, through an AtomicFile.
void copy_file(const std::string& from, const Place& to, const Attributes& attributes = {});
/// The same, but it follows no link, and the copy has the access list of the original and, unless told, its mode.
void duplicate_file(const Place& from, const Place& to, const Attributes& attributes);
/// The folder must be empty.
void remove_directory(const Place& place);
/// For files that cannot be replaced, such as those of /proc. It creates none.
void overwrite_in_place(const std::string& path, std::string_view data);
// These two create a file that is missing, and otherwise keep it the same file: other processes that have it open, its
// other names and its mounts see the change, and it may be a device. When the disk is full, they change nothing.
// They refuse a link.
void write_in_place(const Place& place, std::string_view data);
void append_in_place(const Place& place, std::string_view data);
/// Returns the previous mask.
unsigned set_umask(unsigned mask);

/// A private folder under $TMPDIR, or under `parent`, that is removed with all that it holds.
class TemporaryDirectory {
 public:
  explicit TemporaryDirectory(const std::string& parent = "");
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

/// An exclusive flock() on `path`, which is created if need be. It ends with the descriptor or the process, so it is
/// never stale. Without `wait`, nothing when somebody else holds it.
std::optional<Descriptor> lock_file(const std::string& path, bool wait);

}  // namespace brine::os
