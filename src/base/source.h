#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace brine {

using FileId = std::uint32_t;

/// A place in text that an author wrote. Lines and columns are worked out only when it is printed.
struct Pos {
  FileId file = 0;  // 0: unknown
  std::uint32_t offset = 0;

  explicit operator bool() const { return file != 0; }
  bool operator==(const Pos&) const = default;
};

struct Source {
  FileId id = 0;
  std::string name;
  std::string text;

  Pos at(std::size_t offset) const { return {id, static_cast<std::uint32_t>(offset)}; }
};

/// Makes `text` something that positions can point into. The same name and text give the same Source. Positions stay
/// printable while somebody holds it, and afterwards until 32 MiB of newer text has been registered.
std::shared_ptr<const Source> register_source(std::string name, std::string text);

struct Location {
  std::string file;
  int line = 0;    // from 1
  int column = 0;  // from 1, in characters
  std::string line_text;
};

std::optional<Location> locate(Pos pos);

/// "file:line:column", or nothing for an unknown position.
std::string to_string(Pos pos);

/// Says which piece of source wrote each stretch of a generated text.
class SourceMap {
 public:
  struct Span {
    std::uint32_t start;  // offset in the generated text
    Pos origin;
    bool verbatim;  // copied byte for byte, so offsets within it map one to one
  };

  /// The map of a text that is its own source.
  static SourceMap identity(const Source& source);

  /// Starts a stretch; offsets must not decrease.
  void add(std::size_t start, Pos origin, bool verbatim);
  /// Appends the map of a text that was inserted at `start`.
  void append(std::size_t start, const SourceMap& inserted);
  Pos origin_of(std::size_t offset) const;
  /// Quicker for offsets that come nearly in order. `hint` starts at 0, and is kept from one call to the next.
  Pos origin_of(std::size_t offset, std::size_t& hint) const;
  const std::vector<Span>& spans() const { return spans_; }

 private:
  std::vector<Span> spans_;
};

/// Turns a file as people save it into clean UTF-8: no byte order mark, and LF for CRLF. Throws an Error that names
/// the cause, and `name`, for any other encoding.
std::string decode_text(std::string bytes, std::string_view name);

}  // namespace brine
