#pragma once

#include <cstddef>

#include "base/error.h"
#include "base/value.h"

namespace brine::formats {

inline constexpr std::size_t max_written_mebibytes = 1024;

[[noreturn]] inline void refuse_to_write(int depth) {
  if (depth > max_value_depth) {
    throw Error("cannot write data that contains itself or is nested more than {} levels deep", max_value_depth);
  }
  throw Error("cannot write data that takes more than {} MiB", max_written_mebibytes);
}

/// Stops a writer on a cycle, and on containers shared so often that a small value makes a huge text.
inline void check_written(std::size_t bytes, int depth) {
  if (depth > max_value_depth || bytes > (max_written_mebibytes << 20U)) refuse_to_write(depth);
}

}  // namespace brine::formats
