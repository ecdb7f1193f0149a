#pragma once

#include <cstddef>

#include "base/error.h"
#include "base/value.h"

namespace brine::formats {

/// Stops a writer on a cycle, and on containers shared so often that a small value makes a huge text.
inline void check_written(std::size_t bytes, int depth) {
  constexpr std::size_t max_mebibytes = 1024;
  if (depth > max_value_depth) {
    throw Error("cannot write data that contains itself or is nested more than {} levels deep", max_value_depth);
  }
  if (bytes > (max_mebibytes << 20U)) throw Error("cannot write data that takes more than {} MiB", max_mebibytes);
}

}  // namespace brine::formats
