#pragma once

#include <string>

#include "os/place.h"

namespace brine::modules {

/// The real path of something that is about to be changed. Throws when `path` is another user's link, or leads through
/// one, to what that user does not own: following it would lend them the minion's rights. Links among the folders
/// before the last part are taken as the author's choice.
std::string follow_link(const std::string& path);
/// The same, held so that no later swap of a folder leads elsewhere. Its folder must exist.
os::Place followed_place(const std::string& path);
/// With every link before the last part resolved.
std::string with_real_folder(const std::string& path);

}  // namespace brine::modules
