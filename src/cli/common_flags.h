#pragma once

#include <string>
#include <string_view>

#include "cli/command_line.h"
#include "config/config.h"
#include "output/output.h"

namespace brine::cli {

/// -c, -l, --log-file and --log-file-level.
class ConfigFlags {
 public:
  /// salt-key has another use for -l.
  explicit ConfigFlags(CommandLine& line, bool takes_dash_l = true);

  std::string folder() const;
  /// Loads the configuration, sets up logging and warns of settings that have no effect. A daemon also logs to its
  /// `log_file`; other commands only when --log-file is given.
  config::Config load(config::Role role, const Dict& overrides = {}, bool daemon = false) const;
  /// The logging alone, for settings that come from elsewhere.
  void start_logging(const config::Config& config, bool daemon) const;
  /// Has a command log to the daemon's `log_file` as well, unless --log-file names another or this user may not.
  void share_log_of_daemon(const config::Config& config) const;

 private:
  void log_to(const std::string& file, const config::Config& config) const;

  std::string folder_;
  std::string log_level_;
  std::string log_file_;
  std::string log_file_level_;
};

/// --no-parse, and the arguments of a function that it governs.
class ArgumentFlags {
 public:
  explicit ArgumentFlags(CommandLine& line);

  List job_arguments(const Strings& words) const;

 private:
  std::string unparsed_;
};

/// --out and its relatives, and the printing that they govern.
class Printer {
 public:
  explicit Printer(CommandLine& line);

  /// Takes defaults from the settings and opens --out-file. Call it once, after parsing.
  void configure(const config::Config& config);
  const output::Options& options() const { return options_; }

  /// output::format(), to standard output or --out-file, at once.
  void print(const Value& data, std::string_view preferred = "", bool failed = false) const;
  void print_text(std::string_view text) const;

 private:
  output::Options options_;
  std::string indent_;
  std::string state_output_;
  std::string state_verbose_;
  std::string file_;
  bool append_ = false;
  bool no_color_ = false;
  bool force_color_ = false;
  int descriptor_ = 1;
};

}  // namespace brine::cli
