#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/place.h"

namespace brine::os {

struct ArchiveEntry {
  enum class Type { file, directory, symlink, hard_link, other };
  enum class Format { tar, zip, rar };

  std::string path;  // as the archive has it, so not to be trusted
  Type type = Type::other;
  std::string link_target;
  std::optional<unsigned> mode;  // nothing when the archive was made on a system without them
  unsigned uid = 0;
  unsigned gid = 0;
  std::string user;
  std::string group;
  std::int64_t modified = 0;
  Format format = Format::tar;
  bool is_encrypted = false;
};

/// Takes one piece of a file. In a sparse one there are holes between the pieces, and the last may be empty.
using PieceConsumer = std::function<void(std::uint64_t offset, std::string_view piece)>;
/// Hands over the content of the entry at hand.
using EntryReader = std::function<void(const PieceConsumer& consume)>;

/// Goes through a tar, zip or rar archive, however it is compressed. Nothing is written.
void read_archive(const std::string& path, const std::string& password,
                  const std::function<void(const ArchiveEntry&, const EntryReader&)>& visit);

struct ZipMember {
  std::string name;
  Place place;  // a file, a folder or a link
  FileStatus status;
};

/// Hands over a zip file in pieces.
void write_zip(const std::vector<ZipMember>& members, const std::function<void(std::string_view)>& consume);

}  // namespace brine::os
