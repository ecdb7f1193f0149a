#pragma once

#include <string>

#include "cli/common_flags.h"

namespace brine::cli {

/// The command line of salt-master and salt-minion.
class DaemonFlags {
 public:
  explicit DaemonFlags(CommandLine& line);

  /// Loads the configuration and becomes the daemon's user.
  config::Config load(config::Role role) const { return load(role, {}); }
  /// The same for salt-api, which has the master's settings, but a log and a pid file of its own.
  config::Config load_for_api() const;
  /// Runs the daemon, in the background if asked, and gives its status. What ends it goes to the log.
  int run(const std::function<int()>& daemon) const;

 private:
  config::Config load(config::Role role, Dict overrides) const;

  ConfigFlags config_;
  bool detaches_ = false;
  std::string user_;
  std::string pid_file_;
};

/// Holds this process's id while it lives.
class PidFile {
 public:
  explicit PidFile(const config::Config& config);
  PidFile(const PidFile&) = delete;
  PidFile& operator=(const PidFile&) = delete;
  ~PidFile() { remove(); }

  void remove() const;

 private:
  std::string path_;
};

}  // namespace brine::cli
