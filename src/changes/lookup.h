#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "changes/run.h"
#include "store/history.h"

/// Reading what Records wrote. A `reader` is a user who may see only their own jobs; without one, all is seen.
namespace brine::changes {

using Reader = std::optional<std::string>;

struct HistoryPage {
  /// Newest first: {minion, user, function, jid, time, changes}.
  List runs;
  /// Where the next run is, if there is one more.
  std::optional<store::Place> next;
};

/// Up to `limit` runs, or fewer when they are large. Under a name, each has only the changes that match it.
HistoryPage read_history(store::Store& store, const store::HistorySearch& search, std::size_t limit,
                         const Reader& reader);

/// A state that has changed in this many highstates in a row changes on every run.
inline constexpr int restless_after_runs = 3;

/// How a minion stood at its last highstate.
struct Standing {
  Findings findings{};
  Strings restless{};  // the ids of states
  std::string jid{};
  std::int64_t time = 0;
  std::string outdated_by{};  // a later job that changed something and was no highstate

  static Standing from_value(const Value& value);
  Value to_value() const;
};

/// Minion to Standing::to_value(), or to None where there is none. It ends early when it has grown large.
/// `only_restless` leaves out all else.
Dict read_standings(store::Store& store, const Strings& minions, bool only_restless, const Reader& reader);

}  // namespace brine::changes
