#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/error.h"
#include "function/context.h"
#include "match/target.h"

namespace brine::render {

/// One SLS name, or pattern of names, that a top file gives to a minion.
struct Assignment {
  std::string saltenv;
  Value sls;
  Value target{};  // of the entry that it stands in
  bool ignore_missing = false;
};

/// One target of a top file, and what it assigns.
struct TopEntry {
  std::string saltenv;
  Value target;
  std::string match_type = "compound";
  std::int64_t order = 0;
  std::vector<Assignment> assignments{};
  std::vector<TopEntry> subfilters{};  // tried only where this entry matches
};

/// The top files of all environments, merged.
struct TopFile {
  std::vector<TopEntry> entries;
  Value nodegroups;  // the configuration's, over those of the top files
};

// Both render the files that `context.files()` has, and throw for one that is malformed.
TopFile read_state_top(Context& context);
TopFile read_pillar_top(Context& context);

/// Throws for a malformed target.
match::Target parse_target(const TopFile& top, const TopEntry& entry);

struct TopMatches {
  std::vector<Assignment> assignments;  // in the order of the top file, each once
  std::vector<Error> bad_targets;       // they matched nobody, and were logged
};

TopMatches match_top(Context& context, const TopFile& top);

/// What the modules of `master_tops` assign to the minion of `context`: lists of SLS names, by environment.
Value external_tops(Context& context);

/// The configuration's node groups, over those of the state top files in `file_roots`. Only their `nodegroups:` key is
/// read, as plain YAML: the rest is a template for minions to render.
Value all_nodegroups(const config::Config& config);

}  // namespace brine::render
