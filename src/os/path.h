#pragma once

#include <string>
#include <string_view>

/// Paths as text, after Python's os.path. Nothing here touches the disk.
namespace brine::os {

/// An absolute `child` replaces `parent`.
std::string join_path(std::string_view parent, std::string_view child);
std::string dir_name(std::string_view path);
std::string base_name(std::string_view path);
/// Drops "." and repeated slashes, and resolves "..".
std::string normalize_path(std::string_view path);
bool is_absolute(std::string_view path);
/// Whether `path` is `folder` or lies under it, once both are normalized.
bool is_within(std::string_view folder, std::string_view path);

}  // namespace brine::os
