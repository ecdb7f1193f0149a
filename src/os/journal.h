#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "os/descriptor.h"
#include "os/place.h"

/// Files that several processes add to or hold.
namespace brine::os {

/// A file that this creates is private to its owner.
void append_file(const std::string& path, std::string_view data);
/// Whether a process holds the lock of lock_file(). It creates nothing.
bool is_locked(const std::string& path);

/// A new, private file that only grows. No ChangeWatcher is told of it.
class GrowingFile {
 public:
  explicit GrowingFile(std::string path);

  /// Adds both pieces, or throws and leaves the file as it was.
  void append(std::string_view first, std::string_view second = {});
  /// Returns when all that was added is on the disk.
  void sync();
  std::uint64_t size() const { return size_; }

 private:
  std::string path_;
  Descriptor file_;
  std::uint64_t size_ = 0;
};

/// A file that is read in many pieces, up to the size that it had when it was opened. A link is refused.
class OpenFile {
 public:
  explicit OpenFile(std::string path);

  /// Up to `length` bytes.
  std::string read(std::uint64_t offset, std::size_t length) const;
  std::uint64_t size() const { return size_; }

 private:
  std::string path_;
  Descriptor file_;
  std::uint64_t size_ = 0;
};

/// Returns when the names in a folder are on the disk. One that is gone needs nothing.
void sync_folder(const Place& place);

}  // namespace brine::os
