#include <algorithm>

#include "base/data.h"
#include "base/error.h"
#include "base/text.h"
#include "output/page.h"

namespace brine::output {
namespace {

/// The labels of a state's block end here, and its values start.
constexpr int value_column = 14;
constexpr std::string_view rule = "----------";

struct Tally {
  int succeeded = 0;
  int failed = 0;
  int would_change = 0;
  int changed = 0;
  int warned = 0;
  double sequential_ms = 0;
  double longest_parallel_ms = 0;
};

bool is_state_return(const Value& data) {
  return data.is_dict() && std::all_of(data.as_dict().begin(), data.as_dict().end(), [](const Dict::Entry& entry) {
           return entry.value.is_dict() && entry.value.as_dict().contains("result");
         });
}

std::string aligned_text(const Value& text) {
  const std::string whole = text.is_list() ? join(to_strings(text), "\n") : text.is_none() ? "" : text.str();
  return replace_all(strip(whole), "\n", "\n" + std::string(value_column, ' '));
}

/// The report of one minion's run.
class RunReport {
 public:
  RunReport(const Options& options, bool colored) : options_(options), body_(colored) {}

  void write(Page& page, const std::string& minion, const Value& data) {
    if (data.is_list()) {
      color_ = Color::bright_red;
      body_.line(4, color_, "Data failed to compile:");
      for (const Value& error : data.as_list()) {
        body_.line(0, color_, rule);
        body_.line(4, color_, error.str());
      }
    } else if (is_state_return(data)) {
      write_states(data.as_dict());
      write_summary(minion);
    } else {
      color_ = Color::cyan;
      write_nested(body_, data, 4, false);
    }
    page.line(0, color_, minion + ":");
    page.append(body_);
  }

 private:
  void write_states(const Dict& states) {
    std::vector<const Dict::Entry*> in_order;
    for (const Dict::Entry& entry : states) in_order.push_back(&entry);
    const auto number = [](const Dict::Entry* entry) {
      const Value& run_number = entry->value["__run_num__"];
      return run_number.is_number() ? run_number.as_float() : 0;
    };
    std::stable_sort(in_order.begin(), in_order.end(),
                     [&](auto* left, auto* right) { return number(left) < number(right); });
    for (const Dict::Entry* entry : in_order) write_state(entry->key.str(), entry->value);
  }

  void write_state(const std::string& tag, const Value& state) {
    Page changes(body_.colored());
    const bool changed = write_changes(changes, state["changes"]);
    const bool failed = state["result"].same_as(false);
    const bool pending = state["result"].is_none();
    count(state, changed);
    const bool uneventful = !failed && !pending && !changed;
    if (uneventful && !options_.state_verbose) return;

    const Color color = failed ? Color::red : pending ? Color::bright_yellow : changed ? Color::cyan : Color::green;
    if (failed || (pending && color_ != Color::red)) color_ = color;
    Strings parts = split(tag, "_|-");
    parts.resize(std::max<std::size_t>(parts.size(), 4));
    const std::string& style = options_.state_output;
    if (style.ends_with("_id")) parts[2] = parts[1];
    if (style.starts_with("terse") || (style.starts_with("mixed") && !failed) ||
        (style.starts_with("changes") && uneventful)) {
      write_line(parts, state, color);
    } else {
      write_block(parts, state, color, changes);
    }
  }

  void count(const Value& state, bool changed) {
    const Value& result = state["result"];
    ++(result.is_none() ? tally_.would_change : result.truthy() ? tally_.succeeded : tally_.failed);
    tally_.changed += static_cast<int>(changed);
    tally_.warned += static_cast<int>(state["warnings"].truthy());
    const double duration = state["duration"].is_number() ? state["duration"].as_float() : 0;
    if (state["__parallel__"].truthy()) {
      tally_.longest_parallel_ms = std::max(tally_.longest_parallel_ms, duration);
    } else {
      tally_.sequential_ms += duration;
    }
  }

  /// Says whether there were any. A step of an orchestration holds the runs of its minions.
  bool write_changes(Page& page, const Value& changes) const {
    if (!changes.truthy()) return false;
    if (changes["out"] != Value("highstate") || !changes["ret"].is_dict()) {
      write_nested(page, changes, value_column, false);
      return true;
    }
    bool any = false;
    for (const auto& [minion, run] : changes["ret"].as_dict()) {
      Page inner(page.colored());
      RunReport report(options_, page.colored());
      report.write(inner, minion.str(), run);
      page.append(inner, value_column);
      any = any || report.tally_.changed > 0;
    }
    return any;
  }

  void write_line(const Strings& parts, const Value& state, Color color) {
    const Value& result = state["result"];
    const char* verdict = result.is_none()            ? "Differs"
                          : !result.truthy()          ? "Failed"
                          : state["changes"].truthy() ? "Changed"
                                                      : "Clean";
    std::string text =
        fmt::format("  Name: {} - Function: {}.{} - Result: {}", parts[2], parts[0], parts.back(), verdict);
    if (state["start_time"].truthy())
      text += fmt::format(" - Started: {} - Duration: {} ms", state["start_time"], state["duration"]);
    body_.line(0, color, text);
    if (state["warnings"].truthy()) write_field("Warnings", aligned_text(state["warnings"]), Color::bright_red);
  }

  void write_block(const Strings& parts, const Value& state, Color color, const Page& changes) {
    body_.line(0, color, rule);
    write_field("ID", parts[1], color);
    write_field("Function", parts[0] + "." + parts.back(), color);
    if (parts[2] != parts[1]) write_field("Name", parts[2], color);
    write_field("Result", state["result"].str(), color);
    write_field("Comment", aligned_text(state["comment"]), color);
    if (state["start_time"].truthy()) {
      write_field("Started", state["start_time"].str(), color);
      write_field("Duration", state["duration"].str() + " ms", color);
    }
    write_field("Changes", "  ", color);
    body_.append(changes);
    if (state["warnings"].truthy()) write_field("Warnings", aligned_text(state["warnings"]), Color::bright_red);
  }

  void write_field(std::string_view label, const std::string& value, Color color) {
    body_.line(0, color, fmt::format("{:>{}}: {}", label, value_column - 2, value));
  }

  void write_summary(const std::string& minion) {
    constexpr int label_width = 11;
    const int digits = static_cast<int>(
        std::to_string(std::max({tally_.succeeded, tally_.failed, tally_.would_change, tally_.warned})).size());
    const std::string separator(label_width + digits, '-');
    const auto count_line = [&](std::string_view label, int count) {
      return fmt::format("{:{}}{:>{}}", label, label_width, count, digits);
    };
    Strings details;
    if (tally_.would_change > 0) details.push_back(fmt::format("unchanged={}", tally_.would_change));
    if (tally_.changed > 0) details.push_back(fmt::format("changed={}", tally_.changed));

    body_.line(0, Color::cyan, fmt::format("\nSummary for {}\n{}", minion, separator));
    body_.line(0, Color::green,
               count_line("Succeeded:", tally_.succeeded + tally_.would_change) +
                   (details.empty() ? "" : " (" + join(details, ", ") + ")"));
    body_.line(0, tally_.failed > 0 ? Color::red : Color::cyan, count_line("Failed:", tally_.failed));
    if (tally_.warned > 0) body_.line(0, Color::bright_red, count_line("Warnings:", tally_.warned));
    const int total = tally_.succeeded + tally_.would_change + tally_.failed;
    body_.line(0, Color::cyan, fmt::format("{}\nTotal states run: {:>{}}", separator, total, digits + 4));
    const double duration = tally_.sequential_ms + tally_.longest_parallel_ms;
    const bool in_seconds = duration > 999;
    body_.line(0, Color::cyan,
               fmt::format("Total run time: {:>{}.3f} {}", in_seconds ? duration / 1000 : duration, digits + 6,
                           in_seconds ? "s" : "ms"));
  }

  const Options& options_;
  Page body_;
  Color color_ = Color::green;
  Tally tally_;
};

}  // namespace

void write_highstate(Page& page, const Value& data, const Options& options) {
  // An orchestration wraps its run.
  const Value& runs = data["outputter"] == Value("highstate") && data["data"].is_dict() ? data["data"] : data;
  if (!runs.is_dict()) return write_nested(page, runs, 0, false);
  for (const auto& [minion, run] : runs.as_dict()) RunReport(options, page.colored()).write(page, minion.str(), run);
}

}  // namespace brine::output
