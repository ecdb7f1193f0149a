#include "os/zip_modes.h"

#include <sys/stat.h>

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "os/files.h"

// The layout is that of PKWARE's APPNOTE.TXT, section 4.3.
namespace brine::os {
namespace {

struct Field {
  std::size_t offset;
  std::size_t size;

  /// Little-endian; what lies beyond `record` counts as zero.
  std::uint64_t in(std::string_view record) const {
    std::uint64_t number = 0;
    for (std::size_t i = std::min(offset + size, record.size()); i > offset; --i) {
      number = number << 8 | static_cast<unsigned char>(record[i - 1]);
    }
    return number;
  }
};

std::string central_directory_of(const std::string& path) {
  constexpr std::size_t end_size = 22;
  constexpr std::size_t longest_comment = 65535;
  constexpr std::size_t zip64_end_size = 56 + 20;  // with its locator
  constexpr Field directory_size{12, 4};
  constexpr Field zip64_directory_size{40, 8};

  const std::uint64_t size = status(path).value().size;
  const std::uint64_t tail_start = size - std::min<std::uint64_t>(size, zip64_end_size + end_size + longest_comment);
  const std::string tail = read_range(path, tail_start, size - tail_start);
  std::size_t end = tail.rfind("PK\5\6");
  if (end == std::string::npos) return "";
  std::uint64_t length = directory_size.in(tail.substr(end));
  if (end >= zip64_end_size && tail.substr(end - zip64_end_size).starts_with("PK\6\6")) {
    end -= zip64_end_size;
    length = zip64_directory_size.in(tail.substr(end));
  }
  return length <= tail_start + end ? read_range(path, tail_start + end - length, length) : "";
}

}  // namespace

ZipModes::ZipModes(const std::string& path) {
  constexpr std::size_t header_size = 46;
  constexpr std::uint64_t unix_system = 3;
  constexpr Field system{5, 1};
  constexpr Field name_length{28, 2};
  constexpr Field extra_length{30, 2};
  constexpr Field comment_length{32, 2};
  constexpr Field mode{40, 2};

  const std::string directory = central_directory_of(path);
  std::string_view rest = directory;
  bool some_lack_one = directory.empty();
  while (rest.size() >= header_size && rest.starts_with("PK\1\2")) {
    if (system.in(rest) == unix_system && (mode.in(rest)&ACCESSPERMS) != 0) {
      names_.emplace(rest.substr(header_size, name_length.in(rest)));
    } else {
      some_lack_one = true;
    }
    const std::size_t length = header_size + name_length.in(rest) + extra_length.in(rest) + comment_length.in(rest);
    rest.remove_prefix(std::min(length, rest.size()));
  }
  all_have_one_ = !some_lack_one && rest.empty();
}

}  // namespace brine::os
