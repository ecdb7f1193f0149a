#pragma once

#include <string>

#include "base/value.h"

namespace brine::modules {

/// What blkid says with these arguments: by device, its TYPE, UUID, LABEL and other tags.
Dict device_tags(const Strings& arguments);

/// Whether `path` is a block device or a link to one.
bool is_block_device(const std::string& path);

}  // namespace brine::modules
