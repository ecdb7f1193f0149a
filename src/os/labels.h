#pragma once

#include <string>

/// SELinux labels for files that are written under a temporary name. Where SELinux is off, these do nothing.
namespace brine::os {

/// Gives the open file the label that `restorecon` would give a regular file at `path`. The kernel chose one by the
/// folder alone, which would make /etc/resolv.conf an etc_t.
void give_default_label(int file, const std::string& path);
/// Warns unless the open file has the label of the one at `path`, which it is about to replace.
void check_label_was_kept(int file, const std::string& path);

}  // namespace brine::os
