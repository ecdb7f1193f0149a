#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/value.h"
#include "os/journal.h"

/// The files of a journal. Each starts with the line "brine-undo 1". A record is three little-endian numbers of 32 bits
/// (the length of its fields, that of its content, and the CRC-32 of the fields), the fields as a msgpack map, and
/// then the content.
namespace brine::modules::undo {

class RecordWriter {
 public:
  /// The file must be new. Its name is on the disk on return.
  explicit RecordWriter(const std::string& path);

  /// It goes out with the next write.
  void queue(Dict fields);
  /// Writes what is queued and then this, or throws and writes nothing.
  void write(Dict fields, std::string_view content = {});
  void write_queued();
  /// Returns when all that was written is on the disk.
  void sync() { file_.sync(); }
  std::uint64_t size() const { return file_.size(); }

 private:
  os::GrowingFile file_;
  std::string queued_;
};

/// Where the content of a record lies.
struct ContentPlace {
  std::string file{};
  std::uint64_t offset = 0;
  std::uint32_t size = 0;

  std::string read() const;
};

struct Record {
  Value fields;
  ContentPlace content;
};

struct RecordFile {
  std::vector<Record> records;
  /// Something follows that is no whole record, as a crash leaves it.
  bool is_torn = false;
};

/// Throws for the format of a later release.
RecordFile read_records(const std::string& path);

}  // namespace brine::modules::undo
