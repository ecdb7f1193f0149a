#include "store/history.h"

#include <algorithm>
#include <queue>

#include "base/text.h"

namespace brine::store {
namespace {

constexpr int page_size = 200;
/// PostgreSQL cannot index much more than twice this.
constexpr std::size_t longest_name = 1000;
constexpr std::size_t most_names_of_a_run = 5000;
/// Stands in the index for whatever is over those limits. Every search by name looks at the runs that have it.
constexpr std::string_view any_name;
/// Up to this many minions, their own runs are fewer than those that have a name.
constexpr std::size_t few_minions = 20;
/// A glob that matches more names is so wide that reading the newest runs finds enough of them sooner.
constexpr std::size_t most_names_of_a_search = 5000;

/// The index holds bytes, which both back ends order alike in any locale.
Value indexed(std::string_view name) { return Value::bytes(std::string(name)); }

List index_entries(const Strings& names) {
  if (names.size() > most_names_of_a_run) return {indexed(any_name)};
  List entries;
  for (const std::string& name : names) entries.push_back(indexed(name.size() > longest_name ? any_name : name));
  return entries;
}

/// Several in a statement, since each statement is a journey to PostgreSQL. The last name fills what is left over.
void add_to_index(Database& database, Place place, const std::string& minion, const List& names) {
  constexpr std::size_t in_one_statement = 12;
  for (std::size_t first = 0; first < names.size(); first += in_one_statement) {
    const auto name = [&](std::size_t offset) { return names[std::min(first + offset, names.size() - 1)]; };
    database.run(
        "INSERT INTO history_names VALUES ($3, $1, $2), ($4, $1, $2), ($5, $1, $2), ($6, $1, $2), ($7, $1, $2), "
        "($8, $1, $2), ($9, $1, $2), ($10, $1, $2), ($11, $1, $2), ($12, $1, $2), ($13, $1, $2), ($14, $1, $2) "
        "ON CONFLICT DO NOTHING",
        {place, minion, name(0), name(1), name(2), name(3), name(4), name(5), name(6), name(7), name(8), name(9),
         name(10), name(11)});
  }
}

/// Reads one stretch of one index, newest first, in pages that grow.
class Cursor {
 public:
  enum class Over { all, minion, name };
  struct Entry {
    Place place;
    std::string minion;
  };

  Cursor(Over over, Value key, const HistorySearch& search)
      : over_(over), key_(std::move(key)), oldest_(search.oldest), newest_(search.newest) {}

  /// Moves to the first entry or the next one. False when there is none.
  bool advance(Database& database) {
    if (++position_ >= page_.size()) read_page(database);
    return !page_.empty();
  }
  const Entry& entry() const { return page_[position_]; }

 private:
  void read_page(Database& database) {
    page_.clear();
    position_ = 0;
    if (is_at_end_) return;
    const auto take = [this](const List& row) { page_.push_back({row[0].as_int(), row[1].as_string()}); };
    if (over_ == Over::all) {
      database.run("SELECT place, minion FROM history WHERE place BETWEEN $1 AND $2 ORDER BY place DESC LIMIT $3",
                   {oldest_, newest_, wanted_}, take);
    } else {
      database.run(over_ == Over::minion ? "SELECT place, minion FROM history WHERE minion = $4 AND "
                                           "place BETWEEN $1 AND $2 ORDER BY place DESC LIMIT $3"
                                         : "SELECT place, minion FROM history_names WHERE name = $4 AND "
                                           "place BETWEEN $1 AND $2 ORDER BY place DESC LIMIT $3",
                   {oldest_, newest_, wanted_, key_}, take);
    }
    is_at_end_ = page_.size() < wanted_;
    if (!page_.empty()) newest_ = page_.back().place - 1;
    wanted_ = std::min<std::size_t>(wanted_ * 4, 1024);
  }

  Over over_;
  Value key_;
  Place oldest_;
  Place newest_;
  std::vector<Entry> page_;
  std::size_t position_ = 0;
  std::size_t wanted_ = 16;
  bool is_at_end_ = false;
};

}  // namespace

void HistoryTables::create() {
  database_.run_script(R"(
CREATE TABLE IF NOT EXISTS history (
  place BIGINT PRIMARY KEY, minion TEXT NOT NULL, mark TEXT NOT NULL, about BLOB NOT NULL, changes BLOB NOT NULL,
  UNIQUE (mark, minion));
CREATE INDEX IF NOT EXISTS history_by_minion ON history (minion, place);
CREATE TABLE IF NOT EXISTS history_names (
  name BLOB NOT NULL, place BIGINT NOT NULL, minion TEXT NOT NULL, PRIMARY KEY (name, place));
CREATE INDEX IF NOT EXISTS history_names_by_place ON history_names (place);
CREATE TABLE IF NOT EXISTS history_progress (only_row BIGINT PRIMARY KEY, complete_until BIGINT NOT NULL);
)");
}

std::int64_t HistoryTables::copy_to(Store& other) {
  HistoryTables copy(other);
  create();
  copy.create();
  std::int64_t added = 0;
  database_.run("SELECT place FROM history ORDER BY place", {}, [&](const List& run) {
    Strings names;
    database_.run("SELECT name FROM history_names WHERE place = $1", {run[0]},
                  [&](const List& row) { names.push_back(row[0].as_string()); });
    if (copy.add(row_at(run[0].as_int()).value(), names, time_of_place(run[0].as_int()))) ++added;
  });
  copy.set_complete_until(std::min(complete_until(), copy.complete_until()));
  return added;
}

bool HistoryTables::add(const HistoryRow& row, const Strings& names, std::int64_t time) {
  // Writers take turns, so the place is still free when it is taken.
  Place place = first_place_at(time);
  database_.run("SELECT place FROM history WHERE place >= $1 AND place < $2 ORDER BY place DESC LIMIT 1",
                {place, first_place_at(time + 1)}, [&](const List& last) { place = last[0].as_int() + 1; });
  if (database_.run("INSERT INTO history VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING",
                    {place, row.minion, row.mark, Value::bytes(row.about), Value::bytes(row.changes)}) == 0) {
    return false;
  }
  add_to_index(database_, place, row.minion, index_entries(names));
  return true;
}

bool HistoryTables::expire(std::int64_t time) {
  Place last = 0;
  int count = 0;
  database_.run("SELECT place FROM history WHERE place < $1 ORDER BY place LIMIT $2", {first_place_at(time), page_size},
                [&](const List& row) {
                  last = row[0].as_int();
                  ++count;
                });
  if (count == 0) return false;
  database_.run("DELETE FROM history_names WHERE place <= $1", {last});
  database_.run("DELETE FROM history WHERE place <= $1", {last});
  return count == page_size;
}

// This and names_like() hop from one value of an index to the next, where DISTINCT would read all of it.
Strings HistoryTables::minions() {
  Strings ids;
  database_.run(
      "WITH RECURSIVE found (minion) AS (SELECT (SELECT minion FROM history ORDER BY minion LIMIT 1) UNION ALL "
      "SELECT (SELECT minion FROM history WHERE minion > found.minion ORDER BY minion LIMIT 1) FROM found "
      "WHERE found.minion IS NOT NULL) SELECT minion FROM found WHERE minion IS NOT NULL",
      {}, [&](const List& row) { ids.push_back(row[0].as_string()); });
  return ids;
}

/// Nothing when there are too many.
std::optional<Strings> HistoryTables::names_like(const std::string& glob) {
  const std::string start = glob.substr(0, glob.find_first_of("*?["));
  if (start == glob) return Strings{glob};
  constexpr int names_in_a_page = 2000;
  const Value end = indexed(start + '\xff');  // no UTF-8 has that byte
  Strings names;
  std::string next = start;
  for (int count = names_in_a_page; count == names_in_a_page && names.size() <= most_names_of_a_search;) {
    count = 0;
    database_.run(
        "WITH RECURSIVE found (name) AS (SELECT (SELECT name FROM history_names WHERE name >= $1 ORDER BY name LIMIT "
        "1) "
        "UNION ALL SELECT (SELECT name FROM history_names WHERE name > found.name ORDER BY name LIMIT 1) FROM found "
        "WHERE found.name < $2) SELECT name FROM found WHERE name < $2 LIMIT $3",
        {indexed(next), end, names_in_a_page}, [&](const List& row) {
          ++count;
          const std::string& name = row[0].as_string();
          if (glob_match(glob, name)) names.push_back(name);
          next = name + '\0';
        });
  }
  return names.size() <= most_names_of_a_search ? std::optional(std::move(names)) : std::nullopt;
}

std::optional<HistoryRow> HistoryTables::row_at(Place place) {
  std::optional<HistoryRow> found;
  database_.run("SELECT minion, mark, about, changes FROM history WHERE place = $1", {place}, [&](const List& row) {
    found = HistoryRow{row[0].as_string(), row[1].as_string(), row[2].as_string(), row[3].as_string()};
  });
  return found;
}

void HistoryTables::search(const HistorySearch& search, const std::function<bool(Place, const HistoryRow&)>& visit) {
  std::vector<Cursor> cursors;
  if (search.minions.size() <= few_minions) {
    for (const std::string& minion : search.minions) cursors.emplace_back(Cursor::Over::minion, minion, search);
  } else if (const auto names = search.name.empty() ? std::nullopt : names_like(search.name)) {
    cursors.emplace_back(Cursor::Over::name, indexed(any_name), search);
    for (const std::string& name : *names) cursors.emplace_back(Cursor::Over::name, indexed(name), search);
  } else {
    cursors.emplace_back(Cursor::Over::all, Value(), search);
  }

  const auto is_older = [](const Cursor* left, const Cursor* right) {
    return left->entry().place < right->entry().place;
  };
  std::priority_queue<Cursor*, std::vector<Cursor*>, decltype(is_older)> newest(is_older);
  for (Cursor& cursor : cursors) {
    if (cursor.advance(database_)) newest.push(&cursor);
  }
  for (Place previous = -1; !newest.empty();) {
    Cursor* cursor = newest.top();
    newest.pop();
    const Place place = cursor->entry().place;
    if (place != previous && std::binary_search(search.minions.begin(), search.minions.end(), cursor->entry().minion)) {
      const auto row = row_at(place);  // it may have expired meanwhile
      if (row && !visit(place, *row)) return;
    }
    previous = place;
    if (cursor->advance(database_)) newest.push(cursor);
  }
}

std::int64_t HistoryTables::complete_until() {
  std::int64_t time = 0;
  database_.run("SELECT complete_until FROM history_progress", {}, [&](const List& row) { time = row[0].as_int(); });
  return time;
}

void HistoryTables::set_complete_until(std::int64_t time) {
  database_.run("INSERT INTO history_progress VALUES (1, $1) ON CONFLICT (only_row) DO UPDATE SET complete_until = $1",
                {time});
}

std::vector<ReturnKey> HistoryTables::returns_after(const ReturnKey& after, std::int64_t until) {
  std::vector<ReturnKey> keys;
  database_.run(
      "SELECT created, jid, minion FROM returns WHERE created BETWEEN $1 AND $4 AND "
      "(created, jid, minion) > ($1, $2, $3) ORDER BY created, jid, minion LIMIT $5",
      {after.time, after.jid, after.minion, until, page_size}, [&](const List& row) {
        keys.push_back({row[0].as_int(), row[1].as_string(), row[2].as_string()});
      });
  return keys;
}

std::optional<std::int64_t> HistoryTables::time_of_return(const std::string& jid, const std::string& minion) {
  std::optional<std::int64_t> time;
  database_.run("SELECT created FROM returns WHERE jid = $1 AND minion = $2", {jid, minion},
                [&](const List& row) { time = row[0].as_int(); });
  return time;
}

}  // namespace brine::store
