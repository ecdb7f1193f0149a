#pragma once

#include <string>

#include "base/value.h"

namespace brine::config {

/// An id such as 0123 or a tag such as 1.10 must stay as it was written, though YAML reads a number.
std::string as_written(const Value& scalar);

}  // namespace brine::config
