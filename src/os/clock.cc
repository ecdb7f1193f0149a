#include "os/clock.h"

#include <fmt/core.h>

#include <cerrno>
#include <cmath>
#include <ctime>

namespace brine::os {
namespace {

constexpr double nanoseconds_per_second = 1e9;
constexpr long long microseconds_per_second = 1'000'000;

double read_clock(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / nanoseconds_per_second;
}

std::string fill_in_microseconds(const std::string& format, long long microseconds) {
  std::string result;
  for (std::size_t i = 0; i < format.size(); ++i) {
    if (format[i] != '%' || i + 1 == format.size()) {
      result += format[i];
    } else if (format[++i] == 'f') {
      result += fmt::format("{:06}", microseconds);
    } else {
      result.append(format, i - 1, 2);
    }
  }
  return result;
}

}  // namespace

double unix_time() { return read_clock(CLOCK_REALTIME); }
double monotonic_time() { return read_clock(CLOCK_MONOTONIC); }

void sleep_seconds(double seconds) {
  if (!(seconds > 0)) return;
  const double whole = std::floor(seconds);
  timespec left{static_cast<time_t>(whole), static_cast<long>((seconds - whole) * nanoseconds_per_second)};
  while (nanosleep(&left, &left) != 0 && errno == EINTR) {
  }
}

std::string format_time(double time, const std::string& format, Zone zone) {
  auto seconds = static_cast<time_t>(std::floor(time));
  long long microseconds = std::llround((time - std::floor(time)) * microseconds_per_second);
  if (microseconds == microseconds_per_second) {
    ++seconds;
    microseconds = 0;
  }
  tm parts{};
  if (zone == Zone::utc) {
    gmtime_r(&seconds, &parts);
  } else {
    localtime_r(&seconds, &parts);
  }
  const std::string pattern = fill_in_microseconds(format, microseconds);
  constexpr std::size_t longest_conversion = 64;
  std::string text((pattern.size() + 1) * longest_conversion, '\0');
  text.resize(strftime(text.data(), text.size(), pattern.c_str(), &parts));
  return text;
}

}  // namespace brine::os
