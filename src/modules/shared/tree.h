#pragma once

#include <functional>
#include <set>
#include <string>

#include "base/value.h"
#include "function/context.h"
#include "os/files.h"

/// Walking and cleaning folders.
namespace brine::modules {

/// Visits what lies under `folder`, parents first, following no links. `depth` is 0 for the folder's own entries.
/// A folder is entered when `visit` returns true.
void walk_tree(const std::string& folder,
               const std::function<bool(const std::string& path, const os::FileStatus& status, int depth)>& visit);

/// Whether a relative path matches one of the patterns: globs, or regular expressions after "E@".
bool matches_any(const Strings& patterns, const std::string& path);

/// The arguments with which a state finds the files of the states that it requires.
struct CleanArgs {
  bool clean = false;
  Strings exclude_patterns;
  Dict low_state;
};

/// The paths that the required `file` states manage, with all that lies under them.
std::set<std::string> required_paths(Context& context, const CleanArgs& args, const std::string& folder);

/// What to remove from `folder` so that only `kept`, their parents and the excluded names stay. Parents come first.
Strings unwanted_paths(const std::string& folder, const std::set<std::string>& kept, const Strings& exclude_patterns);
/// Those of sorted-by-walk `paths` that do not lie under another.
Strings outermost(const Strings& paths);

}  // namespace brine::modules
