#include "cli/progress_bar.h"

#include <unistd.h>

#include <cstdio>

#include "os/clock.h"

namespace brine::cli {
namespace {

constexpr std::size_t bar_width = 16;
constexpr const char* erase_line = "\r\033[K";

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
    : enabled_(wanted && ::isatty(STDERR_FILENO) != 0), start_(os::monotonic_time()) {}

ProgressBar::~ProgressBar() { hide(); }

void ProgressBar::show(const client::RolloutProgress& progress) {
  if (!enabled_) return;
  std::fputs((erase_line + describe_progress(progress, os::monotonic_time() - start_)).c_str(), stderr);
  visible_ = true;
}

void ProgressBar::hide() {
  if (std::exchange(visible_, false)) std::fputs(erase_line, stderr);
}

}  // namespace brine::cli
