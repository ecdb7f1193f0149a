#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace brine::log {

enum class Level { trace, debug, info, warning, error, critical, quiet };

/// Takes Salt's names, "all", "garbage" and "profile" among them. Throws for any other.
Level parse_level(std::string_view name);

/// Standard error takes warnings and worse until this is called.
void set_console_level(Level level);
/// Also appends to a file, which is private to its owner and group. Call it before starting threads.
void set_file(const std::string& path, Level level);

bool enabled(Level level);
/// Control characters other than line ends are escaped, and later lines are indented, so that text from a user or a
/// peer cannot pose as a record of its own.
void write(Level level, std::string_view message);
void write_formatted(Level level, fmt::string_view text, fmt::format_args args);

template <class... T>
void debug(fmt::format_string<T...> text, T&&... args) {
  write_formatted(Level::debug, text, fmt::make_format_args(args...));
}

template <class... T>
void info(fmt::format_string<T...> text, T&&... args) {
  write_formatted(Level::info, text, fmt::make_format_args(args...));
}

template <class... T>
void warning(fmt::format_string<T...> text, T&&... args) {
  write_formatted(Level::warning, text, fmt::make_format_args(args...));
}

template <class... T>
void error(fmt::format_string<T...> text, T&&... args) {
  write_formatted(Level::error, text, fmt::make_format_args(args...));
}

}  // namespace brine::log
