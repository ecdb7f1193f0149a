#include "os/extended_attributes.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/xattr.h>

#include <cerrno>
#include <memory>

#include "base/error.h"
#include "base/text.h"
#include "os/change_watch.h"

namespace brine::os {
namespace {

/// These calls take no folder, so the one that the place holds open is named through /proc, where there is that.
std::string held_path(const Place& place) {
  static const bool has_proc = exists("/proc/self/fd");
  if (place.folder() == AT_FDCWD || !has_proc) return place.path();
  return fmt::format("/proc/self/fd/{}/{}", place.folder(), place.name());
}

}  // namespace

ExtendedAttributes extended_attributes(const Place& place) {
  // Most files have none, which the plain path tells sooner.
  if (llistxattr(c_string(place.path()), nullptr, 0) == 0) return {};
  const std::string path = held_path(place);
  const auto buffer = std::make_unique_for_overwrite<char[]>(XATTR_SIZE_MAX);
  const ssize_t names_size = llistxattr(path.c_str(), buffer.get(), XATTR_SIZE_MAX);
  if (names_size < 0 && errno == ENOTSUP) return {};
  if (names_size < 0) throw_errno("list the attributes of", place.path());
  ExtendedAttributes found;
  for (const std::string& name : split(std::string_view(buffer.get(), names_size), std::string_view("\0", 1))) {
    if (name.empty() || name == "security.ima" || name == "security.evm") continue;
    const ssize_t size = lgetxattr(path.c_str(), name.c_str(), buffer.get(), XATTR_SIZE_MAX);
    if (size >= 0) found[name].assign(buffer.get(), size);
  }
  return found;
}

void set_extended_attributes(const Place& place, const ExtendedAttributes& wanted) {
  const ExtendedAttributes present = extended_attributes(place);
  if (present == wanted) return;
  announce_change(Change::attributes, place);
  const std::string path = held_path(place);
  for (const auto& [name, value] : present) {
    if (wanted.contains(name) || name == "security.selinux") continue;
    if (lremovexattr(path.c_str(), name.c_str()) != 0) throw_errno("remove " + name + " from", place.path());
  }
  for (const auto& [name, value] : wanted) {
    if (const auto old = present.find(name); old != present.end() && old->second == value) continue;
    if (lsetxattr(path.c_str(), name.c_str(), value.data(), value.size(), 0) != 0) {
      throw_errno("set " + name + " of", place.path());
    }
  }
}

}  // namespace brine::os
