#include "modules/undo/image.h"

#include <sys/stat.h>

#include "base/digest.h"
#include "base/error.h"
#include "base/text.h"

namespace brine::modules::undo {
namespace {

/// A file of the kernel's claims to be empty, and may have no end. Nothing when it is longer than `most_bytes`.
std::optional<std::string> read_unsized(const os::Place& place, std::uint64_t most_bytes) {
  const os::Descriptor file = place.open_file();
  std::string content;
  char buffer[4096];
  while (const std::size_t count = os::read_some(file.get(), buffer, sizeof buffer, place.path())) {
    content.append(buffer, count);
    if (content.size() > most_bytes) return std::nullopt;
  }
  return content;
}

}  // namespace

bool Image::is_file() const { return type == S_IFREG; }
bool Image::is_folder() const { return type == S_IFDIR; }
bool Image::is_link() const { return type == S_IFLNK; }

os::DeviceNumber Image::device_number() const {
  const Strings numbers = split(signature, ":");
  const auto number = [&](std::size_t index) { return static_cast<unsigned>(parse_int(numbers.at(index)).value()); };
  return {number(0), number(1)};
}

bool Image::is_privileged() const {
  const bool is_program = is_file() && (mode & (S_IXUSR | S_IXGRP | S_IXOTH)) != 0;
  return is_program && ((mode & (S_ISUID | S_ISGID)) != 0 || extended.contains("security.capability"));
}

bool Image::has_content_of(const Image& other) const {
  if (type != other.type) return false;
  const bool lacks_digest = is_file() && (signature.empty() || other.signature.empty());
  return lacks_digest ? size == other.size && modified_ns == other.modified_ns : signature == other.signature;
}

bool Image::has_permissions_of(const Image& other) const {
  return type == other.type && mode == other.mode && uid == other.uid && gid == other.gid;
}

Value Image::to_value() const {
  if (!exists()) return {};
  List fields{type, mode, uid, gid, size, links, device, inode, accessed_ns, modified_ns, Value::bytes(signature)};
  for (const auto& [name, value] : extended) fields.emplace_back(List{Value::bytes(name), Value::bytes(value)});
  return fields;
}

Image Image::from_value(const Value& stored) {
  Image image;
  if (stored.is_none()) return image;
  const List& fields = stored.as_list();
  std::size_t next = 0;
  const auto take = [&](auto&... members) {
    ((members = static_cast<std::remove_reference_t<decltype(members)>>(fields.at(next++).as_int())), ...);
  };
  take(image.type, image.mode, image.uid, image.gid, image.size, image.links, image.device, image.inode,
       image.accessed_ns, image.modified_ns);
  image.signature = fields.at(next++).as_string();
  for (; next < fields.size(); ++next) {
    const List& pair = fields[next].as_list();
    image.extended[pair.at(0).as_string()] = pair.at(1).as_string();
  }
  return image;
}

Image examine(const os::Place& place) {
  const auto status = place.status();
  if (!status) return {};
  Image image{status->raw_mode & S_IFMT,
              status->mode,
              status->uid,
              status->gid,
              status->size,
              status->links,
              status->device,
              status->inode,
              status->accessed_ns,
              status->modified_ns};
  if (status->is_symlink()) {
    image.signature = place.link_target();
  } else if (status->type == os::FileStatus::Type::other) {
    const os::DeviceNumber number = os::device_number(place.path());
    image.signature = fmt::format("{}:{}", number.major_number, number.minor_number);
  }
  return image;
}

std::optional<std::string> read_content(const os::Place& place, Image& image, std::uint64_t most_bytes) {
  if (!image.is_file() || image.size > most_bytes) return std::nullopt;
  try {
    auto content = image.size == 0 ? read_unsized(place, most_bytes)
                                   : std::optional(os::read_all(place.open_file().get(), place.path(), image.size));
    if (content) image.signature = hex_digest("sha256", *content);
    return content;
  } catch (const Error&) {
    // Somebody other than root may be able to replace a file and not to read it.
    return std::nullopt;
  }
}

std::optional<os::Place> find_place(const std::string& path) {
  try {
    return os::Place::without_links(path);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace brine::modules::undo
