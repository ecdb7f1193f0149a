#pragma once

#include <string>

#include "inspect/compilation.h"

namespace brine::inspect {

struct DiffSide {
  std::string label;   // the folder or the revision, as it was given
  std::string folder;  // where its files are
  Trees& trees;
};

/// Compares what two sets of trees give each minion. Gives {old, new, minions, masked, changed: [ids], unchecked:
/// [ids], groups: [{minions, changes: [{kind, name, diff}]}], errors: [{message, minions}]}. The errors are those of
/// `after`.
Value diff(const DiffSide& before, const DiffSide& after, const Fleet& fleet, bool masked, const Progress& progress);

/// The result of diff() as one page that needs no other file and runs no script.
std::string diff_page(const Value& report);

}  // namespace brine::inspect
