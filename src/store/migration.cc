#include "store/migration.h"

#include "base/error.h"
#include "base/text.h"
#include "os/clock.h"
#include "store/history.h"
#include "store/kept_jobs.h"
#include "store/presence.h"
#include "store/standings.h"

namespace brine::store {
namespace {

/// False when it is there already.
bool copy_key(Store& destination, const std::string& id, KeyState state, const std::string& pem) {
  const std::string_view denied = folder_name(KeyState::denied);
  destination.database().run(
      "SELECT state, pem FROM minion_keys WHERE id = $1 AND state <> $2", {id, denied}, [&](const List& row) {
        if (state != KeyState::denied &&
            (row[0] != folder_name(state) || split_words(row[1].str()) != split_words(pem))) {
          throw Error("The key of '{}' differs from the one that the database has under {}; delete one of the two", id,
                      row[0]);
        }
      });
  const bool added = destination.database().run("INSERT INTO minion_keys VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
                                                {id, folder_name(state), pem}) == 1;
  for (const char* kind : {"key", "minion"}) {
    if (added) destination.announce(Dict{{"kind", kind}, {"id", id}}, static_cast<std::int64_t>(os::unix_time()));
  }
  return added;
}

}  // namespace

Dict migrate(Store* source, Keys& keys, Store& destination) {
  Dict counts;
  destination.database().transaction([&] {
    if (source != nullptr) {
      counts = source->copy_to(destination);
      PresenceTables(*source).copy_to(destination);
      KeptJobsTable(*source).copy_to(destination);
      counts.set("history", HistoryTables(*source).copy_to(destination));
      StandingsTable(*source).copy_to(destination);
    }
    int added = 0;
    for (const KeyState state : key_states) {
      for (const std::string& id : keys.list(state)) {
        const bool counts_now = state == KeyState::denied || keys.current(id).value().state == state;
        if (counts_now && copy_key(destination, id, state, keys.find(state, id).value())) ++added;
      }
    }
    counts.set("keys", added);
  });
  return counts;
}

}  // namespace brine::store
