#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "os/write.h"

/// Devices and pipes, changes inside a file, and facts of a file system.
namespace brine::os {

struct DeviceNumber {
  unsigned major_number = 0;
  unsigned minor_number = 0;

  bool operator==(const DeviceNumber&) const = default;
};

/// Through links. Zeros for what is no device.
DeviceNumber device_number(const std::string& path);
/// `type` is S_IFCHR, S_IFBLK or S_IFIFO. Nobody may use it before it has its attributes.
void make_node(const Place& place, unsigned type, DeviceNumber number, const Attributes& attributes);

// These two refuse a link, and create nothing.
void write_at(const Place& place, std::uint64_t offset, std::string_view data);
void resize_file(const Place& place, std::uint64_t length);

/// The fields of statvfs(3), by name.
std::vector<std::pair<std::string_view, std::uint64_t>> file_system_facts(const std::string& path);

}  // namespace brine::os
