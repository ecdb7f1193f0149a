#pragma once

#include <string>

#include "base/value.h"

namespace brine::modules {

/// The first of the `wanted` options that the kernel is sure to show and that `active` lacks; empty when there is none.
/// These are the generic flags, such as ro and noexec, and a size in bytes.
std::string missing_mount_option(const Strings& active, const Strings& wanted);

}  // namespace brine::modules
