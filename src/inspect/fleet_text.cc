#include <set>

#include "base/data.h"
#include "base/text.h"
#include "inspect/page.h"
#include "inspect/text_report.h"

/// The reports on a whole fleet: those of `check` and of `diff`.
namespace brine::inspect {

using Ink = Page::Ink;

std::string check_text(const Value& report, bool color) {
  Page page(color);
  std::set<std::string> failing;
  for (const Value& problem : report["problems"].as_list()) {
    page.problem(problem);
    if (problem["severity"] != "error") continue;
    for (const Value& id : problem["minions"].as_list()) failing.insert(id.str());
  }
  if (report["python"].is_dict()) {
    page.heading("From Python:");
    for (const auto& [origin, names] : report["python"].as_dict())
      page.line({fmt::format("{}: {}", origin, join(to_strings(names), ", "))}, 2);
  }
  Page::Line summary = {fmt::format("Checked {} on {}: ", counted(report["states"].as_int(), "state"),
                                    counted(report["minions"].as_int(), "minion"))};
  if (!report["minions"].truthy()) summary = {"Checked the settings: "};
  if (report["errors"].truthy()) {
    summary.emplace_back(counted(report["errors"].as_int(), "error"), Ink::red);
    if (!failing.empty()) summary.emplace_back(" on " + counted(failing.size(), "minion"));
  } else {
    summary.emplace_back("no errors", Ink::green);
  }
  if (report["warnings"].truthy())
    summary.insert(summary.end(), {", ", {counted(report["warnings"].as_int(), "warning"), Ink::yellow}});
  if (report["unchecked"].truthy())
    summary.emplace_back(fmt::format(", {} not checked", counted(report["unchecked"].as_int(), "part")));
  summary.emplace_back(".");
  page.gap();
  page.line(summary);
  return page.take();
}

std::string diff_headline(const Value& report) {
  const std::size_t changed = report["changed"].as_list().size();
  const std::string fleet = counted(report["minions"].as_int(), "minion");
  std::string headline = changed == 0 ? fmt::format("Nothing changes on {}", fleet)
                                      : fmt::format("{} of {} change{}", changed, fleet, changed == 1 ? "s" : "");
  if (report["undecided"].truthy())
    headline = fmt::format("The trees differ, but no change could be seen on {}", fleet);
  if (const std::size_t ways = report["groups"].as_list().size(); ways > 1) headline += ", in " + counted(ways, "way");
  if (report["errors"].truthy())
    headline += fmt::format("; the new trees have {}", counted(report["errors"].as_list().size(), "error"));
  if (const std::size_t gaps = report["not_compared"].as_list().size(); gaps > 0) {
    headline += fmt::format("; {} not compared, on {}", counted(gaps, "part"),
                            counted(report["unchecked"].as_list().size(), "minion"));
  }
  return headline;
}

Strings diff_remarks(const Value& report) {
  Strings remarks;
  if (!report["masked"].truthy() || !report["groups"].truthy()) return remarks;
  remarks.emplace_back(report["mask"] == "all"
                           ? "Pillar strings are masked; --mask=secrets shows most of them, and --unmask all."
                           : "What seems secret in the pillar is masked; --secret KEY names more.");
  return remarks;
}

std::string title_of_change(const Value& change) {
  if (change["kind"] == "errors") return "errors that are gone";
  if (change["kind"] == "source")
    return fmt::format("source {}, which could not be rendered in full, is edited", change["name"]);
  return change["kind"] == "file" ? "file " + change["name"].str() : change["kind"].str();
}

std::string diff_text(const Value& report, bool color) {
  Page page(color);
  for (const Value& group : report["groups"].as_list()) {
    page.heading(
        fmt::format("{}: {}", counted(group["minions"].as_list().size(), "minion"), some_of(group["minions"])));
    for (const Value& change : group["changes"].as_list()) {
      page.gap();
      page.line({{title_of_change(change), Ink::cyan}}, 2);
      for (const Value& key : change["keys"].as_list()) page.line({key.str()}, 4);
      if (!change["diff"].truthy()) continue;
      for (const std::string& line : split(rstrip(change["diff"].as_string(), "\n"), "\n")) {
        page.line({{line, line.starts_with('+')    ? Ink::green
                          : line.starts_with('-')  ? Ink::red
                          : line.starts_with("@@") ? Ink::faint
                                                   : Ink::plain}},
                  2);
      }
    }
  }
  for (const auto& [list, severity] : {std::pair("errors", "error"), std::pair("not_compared", "unchecked")}) {
    for (const Value& problem : report[list].as_list()) {
      page.problem(Dict{
          {"severity", severity}, {"message", problem["message"]}, {"notes", List()}, {"minions", problem["minions"]}});
    }
  }
  page.heading(diff_headline(report) + ".");
  for (const std::string& remark : diff_remarks(report)) page.line({{remark, Ink::faint}});
  return page.take();
}

}  // namespace brine::inspect
