#pragma once

#include <optional>
#include <string>

#include "base/value.h"
#include "os/write.h"

namespace brine::modules {

/// Copies a file, a link or a whole folder, with modes and times, following no link on either side. What exists at `to`
/// is overwritten, or merged with. Without an `owner`, everything keeps its own.
void copy_tree(const os::Place& from, const os::Place& to, const std::optional<os::Attributes>& owner);
/// The `owner` with which root keeps the originals' owners, and anybody else becomes the owner.
std::optional<os::Attributes> owner_if_unprivileged();
/// Throws when one path lies within the other, so that making room for the one would remove the other.
void refuse_overlap(const std::string& source, const std::string& target);
/// Renames, or between file systems copies and removes.
void move_tree(const std::string& from, const std::string& to);
/// Creates an empty file if there is none, and sets its times in seconds; what is None becomes the present.
void touch_path(const std::string& path, const Value& accessed, const Value& modified);

}  // namespace brine::modules
