#include "base/log.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <cstring>
#include <ctime>
#include <utility>

#include "base/error.h"
#include "base/log_file.h"

namespace brine::log {
namespace {

std::atomic<Level> console_level = Level::warning;
std::atomic<Level> file_level = Level::quiet;
int file_descriptor = -1;

std::string absolute(const std::string& path) {
  char folder[PATH_MAX];
  return path.starts_with('/') || getcwd(folder, sizeof folder) == nullptr ? path : fmt::format("{}/{}", folder, path);
}

std::string& file_path() {
  static std::string path;
  return path;
}

constexpr std::string_view labels[] = {"TRACE", "DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"};

std::string printable(std::string_view message) {
  std::string text;
  for (const char character : message) {
    if (character == '\n') {
      text += "\n    ";
    } else if ((static_cast<unsigned char>(character) < ' ' && character != '\t') || character == '\x7f') {
      text += fmt::format("\\x{:02x}", static_cast<int>(character));
    } else {
      text += character;
    }
  }
  return text;
}

std::string timestamp() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  tm parts{};
  char text[32];
  strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", localtime_r(&now.tv_sec, &parts));
  return fmt::format("{},{:03}", text, now.tv_nsec / 1'000'000);
}

/// A record is one write() with no lock and no buffer, so that a forked job can log beside its daemon.
void put(int descriptor, std::string_view record) {
  // There is nowhere left to report that the log cannot be written.
  [[maybe_unused]] const auto written = ::write(descriptor, record.data(), record.size());
}

}  // namespace

Level parse_level(std::string_view name) {
  static constexpr std::pair<std::string_view, Level> levels[] = {
      {"all", Level::trace},    {"garbage", Level::trace},     {"trace", Level::trace},     {"debug", Level::debug},
      {"profile", Level::info}, {"info", Level::info},         {"warning", Level::warning}, {"warn", Level::warning},
      {"error", Level::error},  {"critical", Level::critical}, {"quiet", Level::quiet}};
  for (const auto& [known, level] : levels) {
    if (known == name) return level;
  }
  throw Error("'{}' is not a log level: use all, trace, debug, info, warning, error, critical or quiet", name);
}

void set_console_level(Level level) { console_level = level; }

void set_file(const std::string& path, Level level) {
  const int opened = open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0640);
  if (opened < 0) throw Error("Cannot open the log file {}: {}", path, std::strerror(errno));
  if (file_descriptor < 0) {
    file_descriptor = opened;
  } else {
    dup3(opened, file_descriptor, O_CLOEXEC);
    close(opened);
  }
  file_level = level;
  file_path() = absolute(path);  // a daemon leaves the folder that it was started in
}

void reopen_file() {
  try {
    if (file_descriptor >= 0) set_file(std::string(file_path()), file_level);
  } catch (const Error& failure) {
    error("{}", failure.message());
  }
}

bool enabled(Level level) { return level >= console_level || level >= file_level; }

void write(Level level, std::string_view message) {
  if (!enabled(level) || level == Level::quiet) return;
  const std::string text = printable(message);
  const std::string_view label = labels[static_cast<int>(level)];
  if (level >= console_level) put(STDERR_FILENO, fmt::format("[{:8}] {}\n", label, text));
  if (level >= file_level) put(file_descriptor, fmt::format("{} [{:8}][{}] {}\n", timestamp(), label, getpid(), text));
}

void write_formatted(Level level, fmt::string_view text, fmt::format_args args) {
  if (enabled(level)) write(level, fmt::vformat(text, args));
}

}  // namespace brine::log
