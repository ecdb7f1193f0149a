#pragma once

#include <string>
#include <string_view>

#include "base/value.h"
#include "os/write.h"

/// Editing text files that people also edit.
namespace brine::modules {

/// A file as lines without their ends. Its byte order mark and kind of line end are put back by text().
struct TextLines {
  Strings lines;
  std::string line_end = "\n";
  bool has_byte_order_mark = false;

  static TextLines parse(std::string_view text);
  /// A file that does not exist has no lines.
  static TextLines read(const std::string& path);
  /// Every line gets an end.
  std::string text() const;
};

/// Replaces a file in one step, through a link if it is one. With a `backup` suffix, the old content is kept beside it.
void rewrite_file(const std::string& path, std::string_view text, const std::string& backup = "");

}  // namespace brine::modules
