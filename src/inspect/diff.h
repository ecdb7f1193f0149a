#pragma once

#include <string>

#include "inspect/compilation.h"

namespace brine::inspect {

struct DiffSide {
  std::string label;   // the folder or the revision, as it was given
  std::string folder;  // where its files are; empty for a revision of a remote
  Trees& trees;
  std::string git_tree{};  // of that revision
};

/// Which of the pillar's strings a diff hides.
struct Masking {
  enum class Level { all, secrets, none };

  Level level = Level::all;
  Strings secret_keys{};  // globs for paths such as "mysql:root"
};

/// Compares what two sets of trees give each minion. Gives {old, new, minions, masked, mask, changed: [ids], unchecked:
/// [ids], groups: [{minions, changes: [{kind, name, diff, keys}]}], errors: [{message, minions}], not_compared:
/// [{message, minions}], undecided}. The errors are those of `after`. It is `undecided` when the trees differ, no
/// change was seen, and there may be one in what was not compared.
Value diff(const DiffSide& before, const DiffSide& after, const Fleet& fleet, const Masking& masking,
           const Progress& progress);

/// The result of diff() as one page that needs no other file and runs no script.
std::string diff_page(const Value& report);

}  // namespace brine::inspect
