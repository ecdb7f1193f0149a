#pragma once

#include <memory>
#include <string>
#include <vector>

#include "function/context.h"
#include "function/sources.h"

/// The external pillars that have a file of their own. None puts a position on an error about its options: the report
/// would quote that line of the configuration, which may hold a password.
namespace brine::pillar {

/// One item of `ext_pillar`, being read for the minion of `context`.
struct Request {
  Context& context;
  const Value& name;
  const Value& options;
  const Value& pillar;  // so far, and without the minion's overrides

  /// The options by name, whether they were written as a dict, a list or one value. Throws for any other name.
  Dict named(const Strings& names) const;
};

/// What a compilation keeps in its Context's cache.
struct Subject {
  const Value* pillar = nullptr;  // as in Request; null outside a compilation
  std::shared_ptr<git::Reading> reading;
};

/// Gives this position to all in `data` that has none, for `brine explain`.
void stamp(Value& data, Pos pos);

Value read_stack(const Request& request);
Value read_sqlite3(const Request& request);
Value read_postgres(const Request& request);
Value read_vault(const Request& request);

/// A pillar tree in git, with a top file of its own.
struct GitTree {
  std::string pillarenv;
  std::unique_ptr<FileSource> files;
  std::shared_ptr<const void> remotes;  // which `files` refers to
};

/// The trees of one `git` item, in order. `is_on_demand` when a minion has named the remotes.
std::vector<GitTree> git_trees(Context& context, const Value& items, bool is_on_demand);

}  // namespace brine::pillar
