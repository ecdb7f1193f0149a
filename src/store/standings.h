#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "store/store.h"

namespace brine::store {

/// What a minion's last highstate found.
struct StandingRow {
  std::string minion;
  std::int64_t time = 0;
  std::string jid;
  std::string verdict;
  std::string streaks;   // packed
  std::string findings;  // packed
};

/// One row for each minion. Like HistoryTables, it is an addition that earlier releases pass over.
class StandingsTable {
 public:
  explicit StandingsTable(Store& store) : database_(store.database()) {}

  void create();
  void copy_to(Store& other);

  /// Does nothing when the minion has that row or a later one.
  void put(const StandingRow& row);
  std::optional<StandingRow> find(const std::string& minion);
  /// By minion.
  std::map<std::string, std::string> verdicts();
  void remove(const std::string& minion);
  void expire(std::int64_t time);

 private:
  Database& database_;
};

}  // namespace brine::store
