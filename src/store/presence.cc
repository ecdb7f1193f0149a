#include "store/presence.h"

#include <algorithm>

#include "base/data.h"
#include "base/text.h"

namespace brine::store {
namespace {

/// For more than this, reading the whole table is quicker than asking for each.
constexpr std::size_t most_single_questions = 20;

}  // namespace

void PresenceTables::create() {
  database_.run_script(R"(
CREATE TABLE IF NOT EXISTS channel_minions (id TEXT PRIMARY KEY, seen BIGINT NOT NULL);
CREATE TABLE IF NOT EXISTS connections (minion TEXT NOT NULL, master TEXT NOT NULL, PRIMARY KEY (minion, master));
CREATE TABLE IF NOT EXISTS masters (name TEXT PRIMARY KEY, beats BIGINT NOT NULL, seen BIGINT NOT NULL);
)");
}

void PresenceTables::copy_to(Store& other) {
  PresenceTables copy(other);
  create();
  copy.create();
  database_.run("SELECT id, seen FROM channel_minions", {},
                [&](const List& row) { copy.add_channel_minion(row[0].as_string(), row[1].as_int()); });
}

Strings PresenceTables::channel_minions() {
  Strings ids;
  database_.run("SELECT id FROM channel_minions", {}, [&](const List& row) { ids.push_back(row[0].as_string()); });
  return ids;
}

bool PresenceTables::add_channel_minion(const std::string& minion, std::int64_t time) {
  return database_.run("INSERT INTO channel_minions VALUES ($1, $2) ON CONFLICT DO NOTHING", {minion, time}) == 1;
}

void PresenceTables::remove_channel_minion(const std::string& minion) {
  database_.run("DELETE FROM channel_minions WHERE id = $1", {minion});
}

std::optional<std::int64_t> PresenceTables::last_seen(const std::string& minion) {
  std::optional<std::int64_t> time;
  database_.run("SELECT seen FROM channel_minions WHERE id = $1", {minion},
                [&](const List& row) { time = row[0].as_int(); });
  return time;
}

void PresenceTables::add_connection(const std::string& minion, const std::string& master) {
  database_.run("INSERT INTO connections VALUES ($1, $2) ON CONFLICT DO NOTHING", {minion, master});
}

void PresenceTables::remove_connection(const std::string& minion, const std::string& master, std::int64_t last_seen) {
  database_.run("DELETE FROM connections WHERE minion = $1 AND master = $2", {minion, master});
  database_.run("UPDATE channel_minions SET seen = $2 WHERE id = $1", {minion, last_seen});
}

Strings PresenceTables::connected_elsewhere(const Strings& minions, const std::string& master) {
  Strings connected;
  const auto take = [&](const List& row) {
    if (std::binary_search(minions.begin(), minions.end(), row[0].as_string())) connected.push_back(row[0].as_string());
  };
  if (minions.size() > most_single_questions) {
    database_.run("SELECT DISTINCT minion FROM connections WHERE master <> $1", {master}, take);
    return sorted(std::move(connected));
  }
  for (const std::string& minion : minions) {
    database_.run("SELECT DISTINCT minion FROM connections WHERE minion = $1 AND master <> $2", {minion, master}, take);
  }
  return connected;
}

bool PresenceTables::beat(const std::string& master, std::int64_t time) {
  if (database_.run("UPDATE masters SET beats = beats + 1, seen = $2 WHERE name = $1", {master, time}) == 1)
    return true;
  database_.run("INSERT INTO masters VALUES ($1, 1, $2)", {master, time});
  return false;
}

std::map<std::string, std::int64_t> PresenceTables::beats() {
  std::map<std::string, std::int64_t> counts;
  database_.run("SELECT name, beats FROM masters", {},
                [&](const List& row) { counts[row[0].as_string()] = row[1].as_int(); });
  return counts;
}

void PresenceTables::retire(const std::string& master) {
  database_.run(
      "UPDATE channel_minions SET seen = COALESCE((SELECT seen FROM masters WHERE name = $1), seen) "
      "WHERE id IN (SELECT minion FROM connections WHERE master = $1)",
      {master});
  database_.run("DELETE FROM masters WHERE name = $1", {master});
  database_.run("DELETE FROM connections WHERE master NOT IN (SELECT name FROM masters)");
}

}  // namespace brine::store
