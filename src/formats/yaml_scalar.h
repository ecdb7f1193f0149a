#pragma once

#include <optional>
#include <string_view>

#include "base/value.h"

namespace brine::formats {

/// What YAML 1.1, as Salt reads it, makes of an unquoted scalar. Nothing when it stays a string.
std::optional<Value> typed_yaml_scalar(std::string_view text);

/// Whether a string must be quoted so that every YAML 1.1 reader takes it for a string.
bool yaml_would_retype(std::string_view text);

}  // namespace brine::formats
