#pragma once

#include <map>
#include <set>
#include <string>

#include "inspect/diff.h"

namespace brine::inspect {

/// All that one side of a diff gives one minion, as texts. Paths in them are relative to the side's folder.
struct Snapshot {
  Snapshot(const DiffSide& side, const Minion& minion);

  Value pillar;
  std::string pillar_text;
  std::string states_text;
  std::map<std::string, std::string> files;
  std::set<std::string> errors;
  /// What the texts above leave out, each with its place.
  std::set<std::string> gaps;
  /// The templates whose output is not all known, and whether each is the pillar's.
  std::map<std::string, bool> partly_rendered;
  bool is_broken = false;
};

}  // namespace brine::inspect
