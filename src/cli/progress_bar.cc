#include "cli/progress_bar.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/data.h"
#include "base/text.h"
#include "os/clock.h"

namespace brine::cli {
namespace {

constexpr std::size_t bar_width = 16;
constexpr const char* erase_line = "\r\033[K";
constexpr const char* erase_line_above = "\033[A\033[K";
constexpr std::size_t most_state_lines = 10;

winsize terminal_size() {
  winsize size{};
  ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  return size.ws_col > 0 && size.ws_row > 0 ? size : winsize{.ws_row = 24, .ws_col = 80};
}

/// A line that wrapped could not be erased again, and a minion's text must not command the terminal.
std::string fitted(std::string_view text, std::size_t columns) {
  constexpr char32_t first_wide = 0x1100;
  std::string line;
  for (std::size_t offset = 0, used = 0; offset < text.size();) {
    const char32_t character = next_character(text, offset);
    used += character >= first_wide ? 2 : 1;
    if (used >= columns) break;
    const bool is_control = character < ' ' || (character >= 0x7f && character < 0xa0);
    append_character(line, is_control ? '?' : character);
  }
  return line;
}

Strings describe_states(const Dict& states, std::size_t most) {
  Strings lines;
  for (const Dict::Entry* entry : sorted_entries(states)) {
    if (lines.size() == most) {
      lines.push_back(fmt::format("and {} more", states.size() - most));
      break;
    }
    const Value& state = entry->value;
    lines.push_back(
        fmt::format("{}: {}/{} {} {}", entry->key, state["number"], state["total"], state["function"], state["id"]));
  }
  return lines;
}

}  // namespace

std::string describe_progress(const client::RolloutProgress& progress, double seconds) {
  const std::size_t over = progress.done + progress.failed;
  const std::size_t left = progress.running + progress.waiting;
  const std::size_t filled = left == 0 ? bar_width : bar_width * over / (over + left);
  std::string line = fmt::format("[{}{}] {} done, {} failed, {} running, {} waiting", std::string(filled, '#'),
                                 std::string(bar_width - filled, '-'), progress.done, progress.failed, progress.running,
                                 progress.waiting);
  if (over == 0 || left == 0) return line;
  const auto estimate = static_cast<long>(seconds * static_cast<double>(left) / static_cast<double>(over));
  return fmt::format("{}, {}:{:02} left", line, estimate / 60, estimate % 60);
}

ProgressBar::ProgressBar(bool wanted)
    : enabled_(wanted && ::isatty(STDERR_FILENO) != 0),
      shows_states_(::isatty(STDERR_FILENO) != 0 && ::isatty(STDOUT_FILENO) != 0),
      start_(os::monotonic_time()) {}

ProgressBar::~ProgressBar() { hide(); }

void ProgressBar::show(const client::RolloutProgress& progress) {
  hide();
  const bool has_states = shows_states_ && !progress.states.empty();
  if (!enabled_ && !has_states) return;
  const winsize size = terminal_size();
  Strings lines = has_states
                      ? describe_states(progress.states, std::min<std::size_t>(most_state_lines, size.ws_row / 2))
                      : Strings();
  lines.insert(lines.begin(), describe_progress(progress, os::monotonic_time() - start_));
  for (std::string& line : lines) line = fitted(line, size.ws_col);
  std::fputs((erase_line + join(lines, "\n")).c_str(), stderr);
  visible_lines_ = lines.size();
}

void ProgressBar::hide() {
  if (visible_lines_ == 0) return;
  std::string erasure = erase_line;
  while (--visible_lines_ > 0) erasure += erase_line_above;
  std::fputs(erasure.c_str(), stderr);
}

}  // namespace brine::cli
