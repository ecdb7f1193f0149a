#pragma once

#include <string>
#include <string_view>

#include "base/value.h"
#include "os/write.h"

/// Editing text files that people also edit.
namespace brine::modules {

/// A file as lines without their ends. text() puts back its byte order mark, and the end that each line had.
struct TextLines {
  Strings lines;
  std::string line_end = "\n";  // of the first line, and of new ones
  bool has_byte_order_mark = false;
  Strings as_read{};  // the lines with their ends, kept only when some end is not `line_end`

  static TextLines parse(std::string_view text);
  /// A file that does not exist has no lines.
  static TextLines read(const std::string& path);
  /// Every line gets an end, but for a last one that had none and is still the last.
  std::string text() const;
};

/// CRLF when the first line ends so, else LF.
std::string_view line_end_of(std::string_view text);

/// Adds lines, with the file's encoding and line end, and leaves it the same file: other writers lose nothing.
void append_lines(const std::string& path, const Strings& lines);

/// Replaces a file in one step, through a link if follow_link() allows it. With a `backup` suffix, the old content is
/// kept beside it.
void rewrite_file(const std::string& path, std::string_view text, const std::string& backup = "");
/// Keeps a copy that the same people may read, under the name with `suffix` added.
void back_up_beside(const std::string& path, const std::string& suffix);

}  // namespace brine::modules
