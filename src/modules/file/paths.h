#pragma once

#include <string>

#include "base/value.h"

namespace brine::modules {

/// Copies a file, a link or a whole folder, with modes. What exists at `to` is overwritten, or merged with.
void copy_tree(const std::string& from, const std::string& to, bool keep_owners);
/// Renames, or between file systems copies and removes.
void move_tree(const std::string& from, const std::string& to);
/// Creates an empty file if there is none, and sets its times in seconds; what is None becomes the present.
void touch_path(const std::string& path, const Value& accessed, const Value& modified);

}  // namespace brine::modules
