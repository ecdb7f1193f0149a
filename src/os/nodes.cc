#include "os/nodes.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "os/change_watch.h"

namespace brine::os {
namespace {

Descriptor open_for_writing(const Place& place) {
  announce_change(Change::content, place);
  Descriptor file(::openat(place.folder(), place.name(), O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (!file) throw_errno("open", place.path());
  return file;
}

}  // namespace

DeviceNumber device_number(const std::string& path) {
  struct stat facts {};
  if (::stat(c_string(path), &facts) != 0 || !(S_ISCHR(facts.st_mode) || S_ISBLK(facts.st_mode))) return {};
  return {major(facts.st_rdev), minor(facts.st_rdev)};
}

void make_node(const Place& place, unsigned type, DeviceNumber number, const Attributes& attributes) {
  announce_change(Change::replace, place);
  if (::mknodat(place.folder(), place.name(), type, makedev(number.major_number, number.minor_number)) != 0)
    throw_errno("create", place.path());
  set_attributes(place, attributes);
}

void write_at(const Place& place, std::uint64_t offset, std::string_view data) {
  const Descriptor file = open_for_writing(place);
  if (::lseek(file.get(), static_cast<off_t>(offset), SEEK_SET) < 0) throw_errno("seek in", place.path());
  write_all(file.get(), data, place.path());
  ::fsync(file.get());
}

void resize_file(const Place& place, std::uint64_t length) {
  if (::ftruncate(open_for_writing(place).get(), static_cast<off_t>(length)) != 0)
    throw_errno("truncate", place.path());
}

std::vector<std::pair<std::string_view, std::uint64_t>> file_system_facts(const std::string& path) {
  struct statvfs facts {};
  if (::statvfs(c_string(path), &facts) != 0) throw_errno("look at the file system of", path);
  return {{"f_bavail", facts.f_bavail},  {"f_bfree", facts.f_bfree},   {"f_blocks", facts.f_blocks},
          {"f_bsize", facts.f_bsize},    {"f_favail", facts.f_favail}, {"f_ffree", facts.f_ffree},
          {"f_files", facts.f_files},    {"f_flag", facts.f_flag},     {"f_frsize", facts.f_frsize},
          {"f_namemax", facts.f_namemax}};
}

}  // namespace brine::os
