#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/value.h"
#include "os/extended_attributes.h"
#include "os/nodes.h"

namespace brine::modules::undo {

/// What lay at a path at one moment.
struct Image {
  unsigned type = 0;  // S_IFREG and its kin; 0 where there is nothing
  unsigned mode = 0;
  unsigned uid = 0;
  unsigned gid = 0;
  std::uint64_t size = 0;
  std::uint64_t links = 0;
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::int64_t accessed_ns = 0;
  std::int64_t modified_ns = 0;
  /// The target of a link, the numbers of a device, or the SHA-256 of a file. Empty for a file that was not read,
  /// which is known by its size and time.
  std::string signature{};
  os::ExtendedAttributes extended{};

  bool exists() const { return type != 0; }
  bool is_file() const;
  bool is_folder() const;
  bool is_link() const;
  os::DeviceNumber device_number() const;

  /// Whether it is a program that runs with more rights than its caller has.
  bool is_privileged() const;

  bool has_content_of(const Image& other) const;
  bool has_permissions_of(const Image& other) const;

  Value to_value() const;
  static Image from_value(const Value& stored);
};

/// It reads no file, and no extended attributes.
Image examine(const os::Place& place);
/// Gives the image of a file its SHA-256, and returns the content. Nothing for one that is longer than `most_bytes`
/// or cannot be read, and for whatever is not a file.
std::optional<std::string> read_content(const os::Place& place, Image& image, std::uint64_t most_bytes);
/// Nothing when a folder on the way to this real path is missing, or is a link.
std::optional<os::Place> find_place(const std::string& path);

}  // namespace brine::modules::undo
