#include "changes/lookup.h"

#include <algorithm>

#include "base/data.h"
#include "base/text.h"
#include "changes/record.h"
#include "changes/times.h"
#include "store/standings.h"

namespace brine::changes {
namespace {

constexpr std::size_t page_bytes = 8 << 20;

bool has_name(const Value& state, const std::string& glob) {
  return std::ranges::any_of(names_of(state), [&](const std::string& name) { return glob_match(glob, name); });
}

Strings restless_in(const Value& streaks) {
  Strings ids;
  for (const auto& [id, runs] : streaks.as_dict()) {
    if (runs.as_int() >= restless_after_runs) ids.push_back(id.str());
  }
  return ids;
}

/// The minion's last run that changed something, if that came after its last highstate.
std::string later_change(store::Store& store, const store::StandingRow& row) {
  std::string later;
  const auto take_newest = [&](store::Place place, const store::HistoryRow& run) {
    const std::string jid = store::unpack(run.about)["jid"].str();
    if (jid != row.jid && (store::time_of_place(place) > row.time || jid > row.jid)) later = jid;
    return false;
  };
  store::HistoryTables(store).search({.minions = {row.minion}, .oldest = store::first_place_at(row.time)}, take_newest);
  return later;
}

}  // namespace

HistoryPage read_history(store::Store& store, const store::HistorySearch& search, std::size_t limit,
                         const Reader& reader) {
  HistoryPage page;
  std::size_t bytes = 0;
  store::HistoryTables(store).search(search, [&](store::Place place, const store::HistoryRow& row) {
    const Value about = store::unpack(row.about);
    if (reader && about["owner"] != *reader) return true;
    Value changes = store::unpack(row.changes);
    const std::size_t all = changes.as_list().size();
    if (!search.name.empty())
      std::erase_if(changes.edit_list(), [&](const Value& state) { return !has_name(state, search.name); });
    if (!changes.truthy()) return true;
    if (page.runs.size() >= limit || bytes >= page_bytes) {
      page.next = place;
      return false;
    }
    bytes += row.about.size() + (changes.as_list().size() == all ? row.changes : store::pack(changes)).size();
    page.runs.emplace_back(Dict{{"minion", row.minion},
                                {"user", about["user"]},
                                {"function", about["function"]},
                                {"jid", about["jid"]},
                                {"time", iso_time(store::time_of_place(place))},
                                {"changes", std::move(changes)}});
    return true;
  });
  return page;
}

Standing Standing::from_value(const Value& value) {
  return {Findings::from_value(value["findings"]), to_strings(value["restless"]), value["jid"].str(),
          value["time"].as_int(), value["outdated_by"].str()};
}

Value Standing::to_value() const {
  return Dict{{"findings", findings.to_value()},
              {"restless", restless},
              {"jid", jid},
              {"time", time},
              {"outdated_by", outdated_by}};
}

Dict read_standings(store::Store& store, const Strings& minions, bool only_restless, const Reader& reader) {
  JobFinder jobs;
  const auto is_visible = [&](const store::StandingRow& row) {
    const Job* job = reader ? jobs.find(store, row.jid) : nullptr;
    return !reader || (job != nullptr && job->user == *reader);
  };
  Dict standings;
  std::size_t bytes = 0;
  for (const std::string& minion : minions) {
    if (bytes >= page_bytes) break;
    Value& entry = standings.set(minion, {});
    const auto row = store::StandingsTable(store).find(minion);
    if (!row || !is_visible(*row)) continue;
    Standing standing{.jid = row->jid, .time = row->time};
    if (!only_restless) standing.findings = Findings::from_value(store::unpack(row->findings));
    // These two tell of other jobs than that one.
    if (!reader) standing.restless = restless_in(store::unpack(row->streaks));
    if (!reader && !only_restless) standing.outdated_by = later_change(store, *row);
    bytes += row->streaks.size() + (only_restless ? 0 : row->findings.size());
    entry = standing.to_value();
  }
  return standings;
}

}  // namespace brine::changes
