#pragma once

#include <string>

#include "cli/command_line.h"
#include "client/client.h"

namespace brine::cli {

/// -a, -T, --username and --password.
class LoginFlags {
 public:
  explicit LoginFlags(CommandLine& line);

  /// Whether there is -a, or a token that an ordinary user has kept.
  bool is_wanted(const config::Config& config) const;
  /// Makes the connection that user's, asking on the terminal for what the flags leave out. False when nobody was
  /// logged in, so that the caller's own account counts.
  bool log_in(const config::Config& config, client::Client& master) const;

 private:
  void log_in_with_password(const config::Config& config, client::Client& master) const;

  CommandLine& line_;
  std::string source_;
  std::string user_;
  std::string password_;
  bool keeps_token_ = false;
};

}  // namespace brine::cli
