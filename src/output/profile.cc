// The `profile` outputter.

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "output/page.h"

namespace brine::output {
namespace {

std::string shortened(const std::string& name) {
  constexpr std::size_t longest = 60;
  if (count_characters(name) <= longest) return name;
  std::size_t end = 0;
  for (std::size_t kept = 0; kept < longest - 3; ++kept) next_character(name, end);
  return name.substr(0, end) + "...";
}

bool is_state_run(const Value& value) {
  if (!value.is_dict()) return false;
  return std::all_of(value.as_dict().begin(), value.as_dict().end(), [](const Dict::Entry& entry) {
    return entry.value.is_dict() && contains(entry.key.str(), "_|-");
  });
}

}  // namespace

void write_durations(Page& page, const Strings& headings, std::vector<DurationRow> rows, Dict settings) {
  std::sort(rows.begin(), rows.end(), [](const DurationRow& left, const DurationRow& right) {
    return std::tie(left.milliseconds, left.cells) < std::tie(right.milliseconds, right.cells);
  });
  const std::string last_heading = "duration (ms)";
  List table;
  for (DurationRow& row : rows) {
    for (std::string& cell : row.cells) cell = shortened(cell);
    row.cells.push_back(fmt::format("{:{}.4f}", row.milliseconds, last_heading.size()));
    table.emplace_back(row.cells);
  }
  List labels(headings.begin(), headings.end());
  labels.emplace_back(last_heading);
  settings.update({{"rows_key", "rows"}, {"labels_key", "labels"}});
  write_tables(page, Dict{{"labels", labels}, {"rows", table}}, settings);
}

void write_profile(Page& page, const Value& data, const Dict& settings, bool failed) {
  if (!data.is_dict()) return write_nested(page, data, 0, failed);
  std::vector<DurationRow> rows;
  Dict others;
  for (const auto& [minion, run] : data.as_dict()) {
    if (!is_state_run(run)) {
      others.set(minion, run);
      continue;
    }
    for (const auto& [tag, result] : run.as_dict()) {
      const Strings parts = split(tag.str(), "_|-");
      const Value& name = result[result.as_dict().contains("name") ? "name" : "__id__"];
      rows.push_back({{name.is_none() ? "<>" : name.str(), parts.front() + "." + parts.back()},
                      result["duration"].is_number() ? result["duration"].as_float() : -1});
    }
  }
  if (!others.empty()) write_nested(page, others, 0, failed);
  write_durations(page, {"name", "mod.fun"}, std::move(rows), settings);
}

}  // namespace brine::output
