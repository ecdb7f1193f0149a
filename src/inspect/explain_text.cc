#include "base/data.h"
#include "base/text.h"
#include "formats/yaml.h"
#include "inspect/page.h"
#include "inspect/text_report.h"

namespace brine::inspect {
namespace {

using Ink = Page::Ink;

constexpr std::size_t label_width = 13;
/// A key with more values than this under it gets a line for each instead of a paragraph.
constexpr std::size_t most_told_in_full = 12;

const List& items(const Value& list) {
  static const List none;
  return list.is_none() ? none : list.as_list();
}

Page::Piece mark(const Value& holds) {
  return holds.truthy() ? Page::Piece("✓", Ink::green) : Page::Piece("✗", Ink::red);
}

/// Paragraphs of labelled facts.
class Story {
 public:
  explicit Story(bool color) : page(color) {}

  void fact(std::string label, Page::Line pieces) {
    label.resize(std::max(label_width, label.size() + 1), ' ');
    pieces.insert(pieces.begin(), {label, Ink::faint});
    page.line(pieces, indent);
  }

  void source(const std::string& label, const Value& at) {
    fact(label, {Page::place(at), at.is_none() ? "" : fmt::format("  {}", strip(at["text"].str()))});
  }

  void decision(const std::string& label, const Value& decision) {
    source(label, decision["at"]);
    Strings readings;
    for (const auto& [expression, reading] : decision["readings"].as_dict()) {
      const std::string shown = reading["shown"].str();
      const bool is_long = count_characters(shown) > 100;
      readings.push_back(fmt::format("{} is {}", expression,
                                     shown == "Undefined" ? "undefined"
                                     : is_long            ? Page::brief(shown)
                                                          : shown));
    }
    const bool lost_to_earlier = !decision["taken"].truthy() && decision["holds"].truthy();
    if (lost_to_earlier) readings.push_back("an earlier branch was taken: " + decision["condition"].str());
    for (const std::string& reading : readings) fact("", {mark(decision["taken"]), " " + reading});
  }

  void conditions(const Value& owner) {
    for (const Value& condition : items(owner["conditions"])) decision("under", condition);
  }

  void terms(const Value& owner) {
    std::vector<Page::Line> rows;
    for (const Value& term : items(owner["terms"]))
      rows.push_back({mark(term["matched"]), term["term"].str(), {term["compared"].str(), Ink::faint}});
    page.table(rows, indent + label_width);
  }

  void top_entry(const std::string& label, const Value& entry, const std::string& remark) {
    fact(label, {Page::place(entry["at"]), "  ", {entry["target"].repr(), Ink::bold}, " " + remark});
    terms(entry);
  }

  void route(const Value& owner) {
    for (const Value& step : items(owner["route"])) {
      if (step["top_entry"].is_none()) {
        fact("included by", {Page::place(step["at"]), "  " + step["sls"].str()});
      } else {
        top_entry("assigned by", step["top_entry"], "gives " + step["sls"].str());
      }
      conditions(step);
    }
  }

  void origin(const Value& origin) {
    source("set at", origin["at"]);
    conditions(origin);
    route(origin);
  }

  void passed_over(const Value& report, const std::string& word) {
    if (report["branches_passed_over"].truthy())
      page.heading(word.empty() ? "Branches that were passed over"
                                : fmt::format("Branches with '{}' that were passed over", word));
    for (const Value& branch : items(report["branches_passed_over"])) decision("branch", branch);
    if (report["entries_passed_over"].truthy()) page.heading("Top entries that do not match " + report["minion"].str());
    for (const Value& entry : items(report["entries_passed_over"])) {
      const bool is_lead = entry["mentions"].truthy() && !word.empty();
      top_entry("entry", entry,
                fmt::format("would give {}{}", some_of(entry["sls"]),
                            is_lead ? fmt::format(", which mentions '{}'", word) : ""));
    }
  }

  void commits(const Value& by_remote) {
    page.heading("Commits");
    std::vector<Page::Line> rows;
    for (const auto& [remote, refs] : by_remote.as_dict()) {
      for (const auto& [ref, commit] : refs.as_dict())
        rows.push_back({{commit.str(), Ink::yellow}, ref.str(), remote.str()});
    }
    page.table(rows, indent);
  }

  std::string finish(const Value& report) {
    if (report["git_commits"].truthy()) commits(report["git_commits"]);
    for (const Value& problem : items(report["problems"])) page.problem(problem);
    return page.take();
  }

  Page page;
  std::size_t indent = 2;
};

void tell_value(Story& story, const Value& origin) {
  const Value& value = origin["value"];
  const bool fits = Page::brief(value) == value.repr();
  story.page.gap();
  story.page.line({{origin["key"].str(), Ink::bold}, " = ", {fits ? value.repr() : "", Ink::green}});
  if (!fits) {
    for (const std::string& line :
         split_lines(value.is_string() ? value.str() : formats::write_yaml(value, {.sort_keys = false}))) {
      story.page.line({{line, Ink::green}}, 4);
    }
  }
  story.origin(origin);
  for (const Value& earlier : items(origin["replaced"])) {
    story.page.gap();
    story.fact("replaces", {{Page::brief(earlier["value"]), Ink::yellow}});
    story.origin(earlier);
  }
}

void list_values(Story& story, const List& origins) {
  std::vector<Page::Line> rows;
  for (const Value& origin : origins) {
    Strings places;
    for (const Value& earlier : items(origin["replaced"])) places.push_back(Page::place(earlier["at"]).text);
    rows.push_back({origin["key"].str(),
                    {Page::brief(origin["value"]), Ink::green},
                    Page::place(origin["at"]),
                    {places.empty() ? "" : "replaces " + join(places, ", "), Ink::yellow}});
  }
  story.page.table(rows, 2);
}

void tell_missing_key(Story& story, const Value& report) {
  story.page.line({{fmt::format("{} has no pillar key {}.", report["minion"], report["key"]), Ink::bold}});
  if (report["nearest"].truthy()) story.fact("nearest", {some_of(report["nearest"])});
  for (const Value& lost : items(report["lost"])) {
    story.page.heading(fmt::format("It was {}, until a later file replaced what held it", Page::brief(lost["value"])));
    story.origin(lost);
    if (!lost["replaced_at"].is_none()) story.source("replaced at", lost["replaced_at"]);
  }
}

void tell_refresh(Story& story, const Value& report) {
  const std::string minion = report["minion"].str();
  story.page.gap();
  if (!report["needs_refresh"].truthy())
    return story.page.line({{fmt::format("{} holds the current pillar.", minion), Ink::faint}});
  const Value& held = report["held"];
  const std::string detail = held.is_none()  ? ""
                             : held.truthy() ? ", where this is " + Page::brief(held["value"])
                                             : ", without this key";
  story.page.line({{fmt::format("{} holds an older pillar{}.", minion, detail), Ink::yellow},
                   " To renew it: ",
                   {fmt::format("salt {} saltutil.refresh_pillar", shell_quote(minion)), Ink::bold}});
}

std::string label_of(const Value& state) { return fmt::format("{} ({})", state["id"], state["function"]); }

std::string reason_for_turn(const Value& state) {
  const Value& order = state["order"];
  const std::int64_t turn = state["turn"].as_int();
  const std::int64_t natural = order["turn_without_requisites"].as_int();
  const std::string basis =
      order["written"].is_none() ? "the order of writing" : "its order: " + order["written"]["value"].str();
  if (turn == natural) return "by " + basis;
  const std::string_view cause = turn > natural && order["waits_for"].truthy()   ? "it waits for others"
                                 : turn < natural && order["needed_by"].truthy() ? "others need it"
                                                                                 : "requisites move others past it";
  return fmt::format("{} would make it number {}, but {}", basis, natural, cause);
}

void tell_order(Story& story, const Value& state) {
  const Value& order = state["order"];
  story.page.heading(fmt::format("Runs as number {} of {}", state["turn"], order["of"]));
  story.fact("why", {reason_for_turn(state)});
  if (!order["written"].is_none()) story.source("order", order["written"]["at"]);
  if (!order["previous"].is_none()) story.fact("follows", {label_of(order["previous"])});
  for (const auto& [key, label] : {std::pair("waits_for", "waits for"), std::pair("needed_by", "needed by"),
                                   std::pair("listens_to", "listens to")}) {
    for (const Value& tie : items(order[key])) {
      story.fact(label, {fmt::format("{}, number {}, by {} at ", label_of(tie["state"]), tie["state"]["turn"],
                                     tie["requisite"]),
                         Page::place(tie["at"])});
    }
  }
}

void tell_state(Story& story, const Value& state) {
  story.page.gap();
  story.page.line({{state["id"].str(), Ink::bold}, ": ", {state["function"].str(), Ink::green}});
  story.source("declared at", state["at"]);
  story.conditions(state);
  for (const Value& at : items(state["extended_at"])) story.source("extended at", at);
  story.route(state);
  story.page.heading("Arguments");
  std::vector<Page::Line> rows;
  for (const Value& argument : items(state["arguments"])) {
    rows.push_back({argument["name"].str(), {Page::brief(argument["value"]), Ink::green}, Page::place(argument["at"])});
  }
  story.page.table(rows, 2);
  for (const Value& argument : items(state["arguments"])) {
    for (const Value& condition : items(argument["conditions"]))
      story.decision(argument["name"].str() + " under", condition);
  }
  if (!state["order"].is_none()) tell_order(story, state);
}

void tell_highstate(Story& story, const Value& report) {
  const List& states = items(report["states"]);
  story.page.line(
      {{fmt::format("{} gets {}.", report["minion"], states.empty() ? "no states" : counted(states.size(), "state")),
        Ink::bold}});
  story.page.heading(report["top_entries"].truthy() ? "Top file" : "There is no top file, or it has no entries.");
  for (const Value& entry : items(report["top_entries"])) {
    const bool matched = entry["matched"].truthy();
    story.top_entry(matched ? "matches" : "misses", entry,
                    fmt::format("{} {}", matched ? "gives" : "would give", some_of(entry["sls"])));
  }
  if (states.empty()) return;
  story.page.heading(states[0]["turn"].is_none() ? "States, which errors keep from running" : "Run order");
  std::vector<Page::Line> rows;
  for (const Value& state : states) {
    rows.push_back({{state["turn"].is_none() ? "" : state["turn"].str(), Ink::faint},
                    state["id"].str(),
                    {state["function"].str(), Ink::green},
                    state["name"] == state["id"] ? "" : Page::brief(state["name"]),
                    Page::place(state["at"])});
  }
  story.page.table(rows, 2);
}

}  // namespace

std::string pillar_text(const Value& report, bool color) {
  Story story(color);
  const List& origins = items(report["origins"]);
  if (!report["found"].truthy()) {
    tell_missing_key(story, report);
  } else if (report["key"].truthy() && origins.size() <= most_told_in_full) {
    for (const Value& origin : origins) tell_value(story, origin);
  } else {
    story.page.heading(fmt::format("{} has {}{}.", report["minion"], counted(origins.size(), "pillar value"),
                                   report["key"].truthy() ? " under " + report["key"].str() : ""));
    list_values(story, origins);
  }
  story.passed_over(report, split(report["key"].str(), ":").back());
  if (!report["needs_refresh"].is_none()) tell_refresh(story, report);
  return story.finish(report);
}

std::string state_text(const Value& report, bool color) {
  Story story(color);
  if (!report["id"].truthy()) {
    tell_highstate(story, report);
  } else if (report["found"].truthy()) {
    for (const Value& state : items(report["states"])) tell_state(story, state);
  } else {
    story.page.line({{fmt::format("{} has no state {}.", report["minion"], report["id"]), Ink::bold}});
    if (report["nearest"].truthy()) story.fact("nearest", {some_of(report["nearest"])});
    story.passed_over(report, report["id"].str());
  }
  return story.finish(report);
}

std::string target_text(const Value& report, bool color) {
  Page page(color);
  std::vector<Page::Line> rows;
  const Page::Piece target(report["target"].repr(), Ink::bold);
  if (report["minion"].is_none()) {
    const List& picked = items(report["minions"]);
    page.line({target,
               fmt::format(" picks {} of {}{}", picked.size(), counted(report["fleet"].as_int(), "minion"),
                           picked.empty() ? "." : ": "),
               {some_of(picked), Ink::green}});
    for (const Value& term : items(report["terms"])) {
      rows.push_back({term["term"].str(),
                      counted(items(term["minions"]).size(), "minion"),
                      {some_of(term["minions"]), Ink::faint}});
    }
  } else {
    page.line(
        {target,
         report["found"].truthy() ? Page::Piece(" matches ", Ink::green) : Page::Piece(" does not match ", Ink::red),
         report["minion"].str() + "."});
    for (const Value& term : items(report["terms"]))
      rows.push_back({mark(term["matched"]), term["term"].str(), {term["compared"].str(), Ink::faint}});
  }
  page.table(rows, 2);
  return page.take();
}

}  // namespace brine::inspect
