#include "store/standings.h"

namespace brine::store {
namespace {

StandingRow standing_from(const List& row) {
  return {row[0].as_string(), row[1].as_int(),    row[2].as_string(),
          row[3].as_string(), row[4].as_string(), row[5].as_string()};
}

}  // namespace

void StandingsTable::create() {
  database_.run_script(R"(
CREATE TABLE IF NOT EXISTS standings (
  minion TEXT PRIMARY KEY, created BIGINT NOT NULL, jid TEXT NOT NULL, verdict TEXT NOT NULL, streaks BLOB NOT NULL,
  findings BLOB NOT NULL);
)");
}

void StandingsTable::copy_to(Store& other) {
  StandingsTable copy(other);
  create();
  copy.create();
  database_.run("SELECT * FROM standings", {}, [&](const List& row) { copy.put(standing_from(row)); });
}

void StandingsTable::put(const StandingRow& row) {
  database_.run(
      "INSERT INTO standings VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (minion) DO UPDATE "
      "SET created = $2, jid = $3, verdict = $4, streaks = $5, findings = $6 "
      "WHERE (standings.created, standings.jid) < ($2, $3)",
      {row.minion, row.time, row.jid, row.verdict, Value::bytes(row.streaks), Value::bytes(row.findings)});
}

std::optional<StandingRow> StandingsTable::find(const std::string& minion) {
  std::optional<StandingRow> found;
  database_.run("SELECT * FROM standings WHERE minion = $1", {minion},
                [&](const List& row) { found = standing_from(row); });
  return found;
}

std::map<std::string, std::string> StandingsTable::verdicts() {
  std::map<std::string, std::string> found;
  database_.run("SELECT minion, verdict FROM standings", {},
                [&](const List& row) { found.emplace(row[0].as_string(), row[1].as_string()); });
  return found;
}

void StandingsTable::remove(const std::string& minion) {
  database_.run("DELETE FROM standings WHERE minion = $1", {minion});
}

void StandingsTable::expire(std::int64_t time) { database_.run("DELETE FROM standings WHERE created < $1", {time}); }

}  // namespace brine::store
