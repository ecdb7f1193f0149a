#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/value.h"

namespace brine::cli {

/// Salt's exit status for a command line that cannot be understood.
inline constexpr int usage_status = 64;

/// Ends the program with `status`, after printing `message` (if any) on standard error.
struct Exit {
  int status = 0;
  std::string message{};
};

/// The flags of one command, which may stand anywhere among its words. `names` is as in "-t,--timeout".
class CommandLine {
 public:
  /// `usage` follows the program's name in --help; `examples` ends it. --version comes by itself.
  CommandLine(const std::string& program, const std::string& usage, const std::string& about,
              const std::string& examples);
  ~CommandLine();

  /// Later flags are listed under this heading.
  void section(const std::string& heading);
  void flag(const std::string& names, bool& given, const std::string& help);
  void flag(const std::string& names, const std::function<void()>& given, const std::string& help);
  void option(const std::string& names, const std::string& placeholder, std::string& value, const std::string& help);
  void option(const std::string& names, const std::string& placeholder, std::optional<double>& value,
              const std::string& help);
  /// One that may be repeated.
  void option(const std::string& names, const std::string& placeholder, Strings& values, const std::string& help);

  /// Returns the words that are no flags. Throws Exit for --help, --version and a mistake.
  Strings parse(const Strings& arguments);
  /// Throws Exit with usage_status and a pointer to --help.
  [[noreturn]] void fail(const std::string& problem) const;

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

/// The whole of a main(): runs `command` on the arguments, and turns Exit and any exception into a status.
int run_command(int argc, char** argv, int (*command)(const Strings& arguments));

}  // namespace brine::cli
