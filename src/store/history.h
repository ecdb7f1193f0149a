#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>

#include "store/store.h"

namespace brine::store {

/// Where a run stands in the history: its second, and its rank among the runs of that second. No two have the same.
using Place = std::int64_t;

inline constexpr Place places_in_a_second = 1'000'000;
inline constexpr Place last_place = std::numeric_limits<Place>::max();
constexpr Place first_place_at(std::int64_t time) { return time * places_in_a_second; }
constexpr std::int64_t time_of_place(Place place) { return place / places_in_a_second; }

/// A run that changed something on one minion.
struct HistoryRow {
  std::string minion;
  std::string mark;     // tells it from the minion's other runs
  std::string about;    // packed
  std::string changes;  // packed
};

/// Which runs to look at.
struct HistorySearch {
  Strings minions;     // sorted
  std::string name{};  // a glob; runs that have no such name may be left out
  Place oldest = 0;
  Place newest = last_place;
};

/// A stored return, in the order in which the history reads them.
struct ReturnKey {
  std::int64_t time = 0;
  std::string jid{};
  std::string minion{};
};

/// What state runs changed, with an index of the names that they touched. The tables are an addition that earlier
/// releases pass over, so the store's version does not change, and their masters go on working beside this one.
/// It refers to the store, and is as cheap to make. Whatever writes must be in a transaction.
class HistoryTables {
 public:
  explicit HistoryTables(Store& store) : database_(store.database()) {}

  void create();
  /// Says how many runs were new there.
  std::int64_t copy_to(Store& other);

  /// False when the minion has a run with that mark already.
  bool add(const HistoryRow& row, const Strings& names, std::int64_t time);
  /// Removes some of the runs from before `time`. True when more may be left.
  bool expire(std::int64_t time);

  /// Those that have a run, in no order.
  Strings minions();
  /// Visits runs, newest first, for as long as `visit` returns true.
  void search(const HistorySearch& search, const std::function<bool(Place, const HistoryRow&)>& visit);

  /// All returns from before this time have been looked at.
  std::int64_t complete_until();
  void set_complete_until(std::int64_t time);
  /// A page of the returns that come after one and were stored by `until`.
  std::vector<ReturnKey> returns_after(const ReturnKey& after, std::int64_t until);
  std::optional<std::int64_t> time_of_return(const std::string& jid, const std::string& minion);

 private:
  std::optional<HistoryRow> row_at(Place place);
  std::optional<Strings> names_like(const std::string& glob);

  Database& database_;
};

}  // namespace brine::store
