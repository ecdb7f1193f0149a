#include "modules/undo/records.h"

#include <endian.h>
#include <zlib.h>

#include <cstring>

#include "base/error.h"
#include "formats/msgpack.h"
#include "os/files.h"
#include "os/path.h"

namespace brine::modules::undo {
namespace {

constexpr std::string_view format_name = "brine-undo ";
constexpr std::string_view first_line = "brine-undo 1\n";
constexpr auto dialect = formats::MsgpackDialect::typed;

struct Heading {
  std::uint32_t fields_size;
  std::uint32_t content_size;
  std::uint32_t checksum;
};

std::uint32_t checksum_of(std::string_view fields) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(fields.data()), fields.size());
}

void append_record(std::string& text, Dict fields, std::size_t content_size) {
  const std::string packed = formats::write_msgpack(std::move(fields), dialect);
  const Heading heading{htole32(packed.size()), htole32(content_size), htole32(checksum_of(packed))};
  text.append(reinterpret_cast<const char*>(&heading), sizeof heading).append(packed);
}

}  // namespace

RecordWriter::RecordWriter(const std::string& path) : file_(path), queued_(first_line) {
  os::sync_folder(os::dir_name(path));
}

void RecordWriter::queue(Dict fields) { append_record(queued_, std::move(fields), 0); }

void RecordWriter::write(Dict fields, std::string_view content) {
  std::string text = queued_;
  append_record(text, std::move(fields), content.size());
  constexpr std::size_t most_to_copy = 16384;
  if (content.size() <= most_to_copy) text += std::exchange(content, {});
  file_.append(text, content);
  queued_.clear();
}

void RecordWriter::write_queued() {
  if (!queued_.empty()) file_.append(queued_);
  queued_.clear();
}

std::string ContentPlace::read() const { return os::read_range(file, offset, size); }

RecordFile read_records(const std::string& path) {
  const os::OpenFile stored(path);
  const std::uint64_t size = stored.size();
  if (const std::string start = stored.read(0, first_line.size()); start != first_line) {
    if (start.size() == first_line.size() && start.starts_with(format_name)) {
      throw Error("{} was written by a later release of Brine", path);
    }
    return {.records = {}, .is_torn = size > 0};
  }
  RecordFile file;
  std::uint64_t offset = first_line.size();
  while (size - offset >= sizeof(Heading)) {
    Heading heading{};
    stored.read(offset, sizeof heading).copy(reinterpret_cast<char*>(&heading), sizeof heading);
    const std::uint32_t fields_size = le32toh(heading.fields_size);
    const ContentPlace content{path, offset + sizeof heading + fields_size, le32toh(heading.content_size)};
    if (fields_size == 0 || content.offset + content.size > size) break;
    const std::string packed = stored.read(offset + sizeof heading, fields_size);
    if (checksum_of(packed) != le32toh(heading.checksum)) break;
    file.records.push_back({formats::parse_msgpack(packed, dialect), content});
    offset = content.offset + content.size;
  }
  file.is_torn = offset != size;
  return file;
}

}  // namespace brine::modules::undo
