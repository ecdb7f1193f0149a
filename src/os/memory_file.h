#pragma once

#include <string>
#include <string_view>

#include "os/descriptor.h"

namespace brine::os {

/// A file in memory, for the input or output of another process. Unlike a pipe, it never blocks or signals its writer.
class MemoryFile {
 public:
  /// A reader starts at the start of `content`.
  explicit MemoryFile(std::string_view content = "");

  int descriptor() const { return file_.get(); }
  std::string content() const;

 private:
  void rewind() const;

  Descriptor file_;
};

}  // namespace brine::os
