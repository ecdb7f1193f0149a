#include "modules/shared/diff.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "base/text.h"

namespace brine::modules {
namespace {

using Lines = std::vector<std::string_view>;

constexpr std::size_t context_lines = 3;

/// The same `size` lines at `before` in the old text and at `after` in the new.
struct Run {
  std::size_t before = 0;
  std::size_t after = 0;
  std::size_t size = 0;
};

/// Half-open stretches of the old and the new text.
struct Window {
  std::size_t before_start;
  std::size_t before_end;
  std::size_t after_start;
  std::size_t after_end;
};

Lines lines_of(std::string_view text) {
  Lines lines;
  while (!text.empty()) {
    const std::size_t length = std::min(text.find('\n'), text.size() - 1) + 1;
    lines.push_back(text.substr(0, length));
    text.remove_prefix(length);
  }
  return lines;
}

/// Ratcliff and Obershelp's method: keep the longest common run, then do the same on either side of it.
class Matcher {
 public:
  Matcher(const Lines& before, const Lines& after) : before_(before), after_(after), run_ending_at_(after.size()) {
    for (std::size_t i = 0; i < after.size(); ++i) places_[after[i]].push_back(i);
    // In a long text, lines that are everywhere are poor anchors, and slow ones.
    constexpr std::size_t long_text = 200;
    if (after.size() < long_text) return;
    std::erase_if(places_, [&](const auto& entry) { return entry.second.size() > after.size() / 100 + 1; });
  }

  /// What lies between the common runs, in order.
  std::vector<Window> differences() {
    std::vector<Window> found;
    std::vector<Window> pending{{0, before_.size(), 0, after_.size()}};
    while (!pending.empty()) {
      const Window window = pending.back();
      pending.pop_back();
      if (window.before_start == window.before_end && window.after_start == window.after_end) continue;
      const Run run = widen(longest_run(window), window);
      if (run.size == 0) {
        found.push_back(window);
        continue;
      }
      pending.push_back({run.before + run.size, window.before_end, run.after + run.size, window.after_end});
      pending.push_back({window.before_start, run.before, window.after_start, run.after});
    }
    return found;
  }

 private:
  struct Ending {
    std::size_t row = 0;  // the value of `row_` when it was found
    std::size_t size = 0;
  };

  Run longest_run(const Window& window) {
    Run best{window.before_start, window.after_start, 0};
    ++row_;  // so that no run continues from an earlier window
    for (std::size_t i = window.before_start; i < window.before_end && work_left_ > 0; ++i) {
      ++row_;
      --work_left_;
      const auto entry = places_.find(before_[i]);
      if (entry == places_.end()) continue;
      work_left_ -= static_cast<long>(entry->second.size());
      // Backwards, so that the previous row's endings are read before they are replaced.
      for (auto place = entry->second.rbegin(); place != entry->second.rend() && *place >= window.after_start;
           ++place) {
        const std::size_t j = *place;
        if (j >= window.after_end) continue;
        const bool continues = j > 0 && run_ending_at_[j - 1].row == row_ - 1;
        const std::size_t size = continues ? run_ending_at_[j - 1].size + 1 : 1;
        run_ending_at_[j] = {row_, size};
        const Run run{i + 1 - size, j + 1 - size, size};
        if (size > best.size || (size == best.size && run.before == best.before)) best = run;
      }
    }
    return best;
  }

  Run widen(Run run, const Window& window) const {
    while (run.before > window.before_start && run.after > window.after_start &&
           before_[run.before - 1] == after_[run.after - 1]) {
      run = {run.before - 1, run.after - 1, run.size + 1};
    }
    while (run.before + run.size < window.before_end && run.after + run.size < window.after_end &&
           before_[run.before + run.size] == after_[run.after + run.size]) {
      ++run.size;
    }
    return run;
  }

  const Lines& before_;
  const Lines& after_;
  std::unordered_map<std::string_view, std::vector<std::size_t>> places_;
  std::vector<Ending> run_ending_at_;
  std::size_t row_ = 1;
  long work_left_ = 20'000'000;  // beyond it the diff is still right, but no longer short
};

std::string range_text(std::size_t start, std::size_t end) {
  if (end - start == 1) return std::to_string(end);
  return fmt::format("{},{}", end == start ? start : start + 1, end - start);
}

void append_lines(std::string& diff, char mark, const Lines& lines, std::size_t start, std::size_t end) {
  for (std::size_t i = start; i < end; ++i) {
    diff.append(1, mark).append(lines[i]);
    if (!lines[i].ends_with('\n')) diff += "\n\\ No newline at end of file\n";
  }
}

void append_hunk(std::string& diff, const Lines& before, const Lines& after, const Window* first, const Window* last) {
  const std::size_t lead = std::min(context_lines, first->before_start);
  const std::size_t trail = std::min(context_lines, before.size() - last->before_end);
  std::size_t position = first->before_start - lead;
  diff += fmt::format("@@ -{} +{} @@\n", range_text(position, last->before_end + trail),
                      range_text(first->after_start - lead, last->after_end + trail));
  for (const Window* window = first; window <= last; ++window) {
    append_lines(diff, ' ', before, position, window->before_start);
    append_lines(diff, '-', before, window->before_start, window->before_end);
    append_lines(diff, '+', after, window->after_start, window->after_end);
    position = window->before_end;
  }
  append_lines(diff, ' ', before, position, position + trail);
}

Strings significant_lines(std::string_view text, const IgnoreArgs& args) {
  Strings lines;
  for (std::string line : split_lines(text)) {
    const std::size_t full_length = line.size();
    for (const std::string& mark : args.ignore_comment_characters) {
      if (!mark.empty()) line.resize(std::min(line.find(mark), line.size()));
    }
    const bool had_comment = line.size() != full_length;
    const std::string_view rest = args.ignore_whitespace ? strip(line) : had_comment ? rstrip(line) : line;
    if (!rest.empty() || !(had_comment || args.ignore_whitespace)) lines.emplace_back(rest);
  }
  return sorted(std::move(lines));
}

}  // namespace

bool looks_binary(std::string_view bytes) {
  constexpr std::size_t sample = 2048;
  return bytes.substr(0, sample).find('\0') != std::string_view::npos;
}

std::string unified_diff(std::string_view before, std::string_view after, std::string_view before_name,
                         std::string_view after_name) {
  if (before == after) return "";
  const Lines old_lines = lines_of(before);
  const Lines new_lines = lines_of(after);
  const std::vector<Window> windows = Matcher(old_lines, new_lines).differences();
  std::string diff = fmt::format("--- {}\n+++ {}\n", before_name, after_name);
  for (std::size_t first = 0, last = 0; first < windows.size(); first = ++last) {
    while (last + 1 < windows.size() &&
           windows[last + 1].before_start - windows[last].before_end <= 2 * context_lines) {
      ++last;
    }
    append_hunk(diff, old_lines, new_lines, &windows[first], &windows[last]);
  }
  return diff;
}

std::string describe_change(std::string_view before, std::string_view after) {
  const bool was_binary = looks_binary(before);
  const bool is_binary = looks_binary(after);
  if (was_binary && is_binary) return "Replace binary file";
  if (was_binary) return "Replace binary file with text file";
  if (is_binary) return "Replace text file with binary file";
  if (std::max(before.size(), after.size()) > max_diff_bytes) return "Replace large file";
  return to_valid_utf8(unified_diff(before, after));
}

bool IgnoreArgs::are_alike(std::string_view before, std::string_view after) const {
  return significant_lines(before, *this) == significant_lines(after, *this);
}

}  // namespace brine::modules
