#pragma once

#include <string>
#include <string_view>

/// Files that several processes add to or hold.
namespace brine::os {

/// A file that this creates is private to its owner.
void append_file(const std::string& path, std::string_view data);
/// Whether a process holds the lock of lock_file(). It creates nothing.
bool is_locked(const std::string& path);

}  // namespace brine::os
