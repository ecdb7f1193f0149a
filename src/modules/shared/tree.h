#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "base/value.h"
#include "function/context.h"
#include "os/place.h"

/// Walking and cleaning folders.
namespace brine::modules {

/// A folder that is worked on as a whole. Where it really lies is settled once. From then on whatever is under it is
/// reached by descriptor and through no link, so whoever owns its folders cannot lead a change out of it.
class Tree {
 public:
  /// Which links that lead out of the tree resolve() goes through.
  enum class Exits {
    none,
    own,  // those that nobody but the minion's user can have put there
    all,  // as follow_link()
  };

  /// A link at `root` is followed as by follow_link().
  explicit Tree(std::string root);
  Tree(std::string root, std::string real_root);

  /// As it was named. The paths that go in and out below start with it.
  const std::string& root() const { return root_; }
  const std::string& real_root() const { return real_root_; }
  std::string relative(const std::string& path) const;

  /// Throws when a link lies between the root and `path`.
  os::Place place_of(const std::string& path) const;
  /// The real path of `name` in a real folder; for a link, that of its target. Nothing for a link that leads out, and
  /// is not among the `exits`.
  std::optional<std::string> resolve(const std::string& real_folder, const std::string& name, Exits exits) const;
  /// The same for a relative path with any number of parts.
  std::optional<std::string> resolve(const std::string& relative, Exits exits) const;

  /// Visits what lies under the root, parents first, following no links. `depth` is 0 for the root's own entries.
  /// A folder is entered when `visit` returns true.
  void walk(const std::function<bool(const std::string& path, const os::FileStatus& status, int depth)>& visit) const;

 private:
  std::string root_;
  std::string real_root_;
};

/// Whether a relative path matches one of the patterns: globs, or regular expressions after "E@".
bool matches_any(const Strings& patterns, const std::string& path);

/// The arguments with which a state finds the files of the states that it requires.
struct CleanArgs {
  bool clean = false;
  Strings exclude_patterns;
  Dict low_state;
};

/// What to remove from a tree, parents first, so that only these stay: the paths in `kept`, and with all that they hold
/// the excluded names and the paths of the required `file` states.
Strings unwanted_paths(Context& context, const CleanArgs& args, const Tree& tree, const std::set<std::string>& kept);
/// Those of sorted-by-walk `paths` that do not lie under another.
Strings outermost(const Strings& paths);

}  // namespace brine::modules
