#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace brine::os {

struct ArchiveEntry {
  enum class Type { file, directory, symlink, hard_link, other };

  std::string path;  // as the archive has it, so not to be trusted
  Type type = Type::other;
  std::string link_target;
  unsigned mode = 0;
  unsigned uid = 0;
  unsigned gid = 0;
  std::string user;
  std::string group;
  std::int64_t modified = 0;
  bool from_tar = false;
};

/// Hands over the content of the entry at hand, in pieces.
using EntryReader = std::function<void(const std::function<void(std::string_view)>& consume)>;

/// Goes through a tar, zip or rar archive, however it is compressed. Nothing is written.
void read_archive(const std::string& path, const std::string& password,
                  const std::function<void(const ArchiveEntry&, const EntryReader&)>& visit);

}  // namespace brine::os
