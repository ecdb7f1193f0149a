#include "changes/wording.h"

#include <algorithm>

#include "base/data.h"
#include "base/text.h"
#include "changes/alike.h"
#include "changes/lookup.h"
#include "changes/times.h"
#include "os/clock.h"

namespace brine::changes {
namespace {

using Lines = std::vector<DetailLine>;

void add_diff(Lines& lines, const std::string& indent, const std::string& diff) {
  using enum DetailLine::Kind;
  // A carriage return stays, since it may be all that differs.
  Strings rows = split(rstrip(diff, "\n"), "\n");
  if (rows.size() > 2 && rows[0].starts_with("---") && rows[1].starts_with("+++"))
    rows.erase(rows.begin(), rows.begin() + 2);
  for (const std::string& row : rows) {
    lines.push_back({indent + replace_all(row, "\r", "\\r"), row.starts_with('+')    ? added
                                                             : row.starts_with('-')  ? removed
                                                             : row.starts_with("@@") ? hunk
                                                                                     : plain});
  }
}

void add_text(Lines& lines, const std::string& indent, const std::string& text) {
  for (const std::string& row : split_lines(text)) lines.push_back({indent + row});
}

std::string or_none(const Value& version) { return version.is_none() || version == "" ? "(none)" : version.str(); }

bool is_old_and_new(const Value& change) {
  const auto is_short = [&](std::string_view key) {
    return change.as_dict().contains(key) && !change[key].is_dict() && !contains(change[key].str(), "\n");
  };
  return change.is_dict() && change.as_dict().size() == 2 && is_short("old") && is_short("new");
}

void add_changes(Lines& lines, const std::string& indent, const Value& changes) {
  if (!changes.is_dict()) return add_text(lines, indent, changes.str());
  for (const auto& [key, change] : changes.as_dict()) {
    if (change == "") continue;
    const bool is_long = change.is_string() && contains(change.as_string(), "\n");
    if (key == "diff" && is_long) {
      add_diff(lines, indent, change.as_string());
    } else if (is_old_and_new(change)) {
      lines.push_back({fmt::format("{}{}: {} → {}", indent, key, or_none(change["old"]), or_none(change["new"]))});
    } else if (is_long || (change.is_dict() && change.truthy())) {
      lines.push_back({fmt::format("{}{}:", indent, key)});
      add_changes(lines, indent + "  ", change);
    } else {
      lines.push_back({fmt::format("{}{}: {}", indent, key, change)});
    }
  }
}

/// From a dict of minions to a text or a list of them.
std::vector<Remark> grouped(const Value& by_minion) {
  std::vector<Sighting> sightings;
  for (const auto& [minion, texts] : by_minion.as_dict()) {
    for (const Value& text : to_list(texts)) sightings.push_back({minion.str(), text});
  }
  std::vector<Remark> remarks;
  for (const Likeness& group : group_alike(sightings)) remarks.push_back({group.what.str(), group.minions});
  return remarks;
}

}  // namespace

Lines detail_lines(const Value& changes, const std::string& comment) {
  Lines lines;
  add_text(lines, "", comment);
  add_changes(lines, "", changes);
  return lines;
}

std::string describe_state(const Value& state) {
  if (state["function"].is_none()) return "";
  return state["name"] == state["id"] ? state["function"].str()
                                      : fmt::format("{} {}", state["function"], state["name"]);
}

std::string title_of(const Value& difference) {
  return difference["id"].is_none() ? "The highstate did not run" : difference["id"].str();
}

Strings minions_with(const Value& report, std::string_view verdict) {
  return report[verdict].is_dict() ? report[verdict].as_dict().key_names() : to_strings(report[verdict]);
}

std::vector<Remarks> remarks_of(const Value& report) {
  std::vector<Remarks> all;
  if (report["silent"].truthy()) all.push_back({"Silent", grouped(report["why_silent"])});
  if (report["restless"].truthy()) {
    all.push_back({fmt::format("States that change on every run: in each of the last {} or more", restless_after_runs),
                   grouped(report["restless"])});
  }
  if (report["outdated"].truthy()) {
    all.push_back({"Perhaps out of date",
                   {{"Another run has changed something since the last highstate; see brine history",
                     report["outdated"].as_dict().key_names()}}});
  }
  return all;
}

std::string age_of(const Value& report) {
  if (!report["as_of"].truthy()) return "";
  Strings times;
  for (const auto& [minion, run] : report["as_of"].as_dict()) times.push_back(run["time"].str());
  std::ranges::sort(times);
  if (times.front() == times.back()) return fmt::format("From the stored highstates of {}", local_time(times.front()));
  return fmt::format("From the stored highstates of {} to {}", local_time(times.front()), local_time(times.back()));
}

std::string local_time(const Value& iso) {
  return os::format_time(static_cast<double>(parse_time(iso.str(), 0).value()), "%Y-%m-%d %H:%M:%S");
}

}  // namespace brine::changes
