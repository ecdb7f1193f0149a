#include "changes/text.h"

#include <algorithm>

#include "base/data.h"
#include "base/text.h"
#include "changes/wording.h"
#include "inspect/page.h"
#include "inspect/text_report.h"

namespace brine::changes {
namespace {

using inspect::counted;
using inspect::Page;
using Ink = Page::Ink;

constexpr std::size_t most_lines = 12;
constexpr std::size_t most_variants = 3;
constexpr std::size_t most_states = 10;

class Writer {
 public:
  explicit Writer(TextStyle style) : page_(style.color), is_whole_(style.is_whole) {}

  std::string drift(const Value& report) {
    headline(report);
    differences(report, "failed", "Failed");
    differences(report, "drifted", "Drifted");
    for (const Remarks& section : remarks_of(report)) {
      page_.heading(section.heading);
      for (std::size_t index = 0; index < shown(section.remarks.size(), most_states); ++index) {
        page_.line({section.remarks[index].text}, 2);
        minions(section.remarks[index].minions, 4);
      }
      mention_rest(section.remarks.size(), most_states, "more state", 2);
    }
    return finish();
  }

  std::string history(const List& runs) {
    for (const Value& run : runs) {
      page_.gap();
      page_.line({{local_time(run["time"]) + "  " + run["minion"].str(), Ink::bold},
                  fmt::format("  {} by {}", run["function"], run["user"]),
                  {"  job " + run["jid"].str(), Ink::faint}});
      for (const Value& state : run["changes"].as_list()) {
        const bool has_failed = !state["result"].truthy();
        page_.line({{state["id"].str(), Ink::cyan},
                    {"  " + describe_state(state), Ink::faint},
                    {has_failed ? "  failed" : "", Ink::red}},
                   2);
        details(detail_lines(state["changes"], has_failed ? state["comment"].str() : ""), 4);
      }
    }
    return finish();
  }

 private:
  std::size_t shown(std::size_t count, std::size_t most) const { return is_whole_ ? count : std::min(count, most); }

  void mention_rest(std::size_t count, std::size_t most, std::string_view noun, std::size_t indent) {
    if (shown(count, most) == count) return;
    page_.line({{"and " + counted(count - most, noun), Ink::faint}}, indent);
    has_cut_ = true;
  }

  void headline(const Value& report) {
    constexpr Ink inks[] = {Ink::green, Ink::yellow, Ink::red, Ink::cyan};
    Page::Line pieces;
    std::size_t total = 0;
    for (std::size_t index = 0; index < std::size(verdict_names); ++index) {
      const std::size_t count = minions_with(report, verdict_names[index]).size();
      total += count;
      pieces.emplace_back(index == 0 ? ": " : ", ");
      pieces.emplace_back(fmt::format("{} {}", count, verdict_names[index]), count == 0 ? Ink::faint : inks[index]);
    }
    pieces.insert(pieces.begin(), {counted(total, "minion"), Ink::bold});
    page_.line(pieces);
    if (const std::string age = age_of(report); !age.empty()) page_.line({{age, Ink::faint}});
  }

  void minions(const Value& ids, std::size_t indent) {
    const std::string all = join(to_strings(ids), ", ");
    const std::string listed = is_whole_ ? all : inspect::some_of(ids);
    has_cut_ = has_cut_ || listed != all;
    page_.line({fmt::format("on {}: ", counted(ids.as_list().size(), "minion")), {listed, Ink::bold}}, indent);
  }

  void details(const std::vector<DetailLine>& lines, std::size_t indent) {
    constexpr Ink inks[] = {Ink::plain, Ink::green, Ink::red, Ink::faint};
    for (std::size_t index = 0; index < shown(lines.size(), most_lines); ++index) {
      page_.line({{lines[index].text, inks[static_cast<int>(lines[index].kind)]}}, indent);
    }
    mention_rest(lines.size(), most_lines, "more line", indent);
  }

  void difference(const Value& found) {
    page_.line({{title_of(found), Ink::cyan},
                {"  " + describe_state(found), Ink::faint},
                {found["restless"].truthy() ? "  changes on every run" : "", Ink::yellow}},
               2);
    const List& variants = found["variants"].as_list();
    for (std::size_t index = 0; index < shown(variants.size(), most_variants); ++index) {
      minions(variants[index]["minions"], 4);
      details(detail_lines(variants[index]["changes"], variants[index]["comment"].str()), 6);
    }
    mention_rest(variants.size(), most_variants, "other difference", 4);
  }

  void differences(const Value& report, std::string_view verdict, const std::string& heading) {
    List found = report["differences"].as_list();
    std::erase_if(found, [&](const Value& each) { return each["verdict"] != verdict; });
    if (found.empty()) return;
    page_.heading(heading);
    for (std::size_t index = 0; index < shown(found.size(), most_states); ++index) difference(found[index]);
    mention_rest(found.size(), most_states, "more state", 2);
  }

  std::string finish() {
    if (has_cut_) {
      page_.gap();
      page_.line({{"--verbose shows what is left out.", Ink::faint}});
    }
    return page_.take();
  }

  Page page_;
  const bool is_whole_;
  bool has_cut_ = false;
};

}  // namespace

std::string drift_text(const Value& report, TextStyle style) { return Writer(style).drift(report); }
std::string history_text(const List& runs, TextStyle style) { return Writer(style).history(runs); }

}  // namespace brine::changes
