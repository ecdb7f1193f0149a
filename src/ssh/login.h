#pragma once

#include <optional>
#include <string>

#include "os/memory_file.h"
#include "os/process.h"
#include "ssh/host.h"

namespace brine::ssh {

/// The status with which ssh itself fails.
inline constexpr int ssh_failed = 255;

enum class HostKeys { known_only, accept_unknown, unchecked };

/// How OpenSSH's ssh is run for one host. It never prompts: it gets passwords from this program, through
/// answer_prompt().
class Login {
 public:
  Login(const Host& host, HostKeys host_keys);

  /// Valid while this lives. `line` is for the user's login shell.
  os::Command command(const std::string& line, bool with_tty) const;
  /// Runs a script of /bin/sh, whatever the login shell is.
  os::CommandResult run_script(const std::string& script, const std::string& input) const;

 private:
  const Host& host_;
  HostKeys host_keys_;
  os::MemoryFile secrets_;
};

/// What ssh said on standard error, and what to do about it.
std::string explain_failure(const std::string& said);

/// When ssh has started this process to ask for a password: prints it, and gives the exit status. Else nothing.
std::optional<int> answer_prompt(const Strings& arguments);

/// The public half of a key, which is first made if there is none.
std::string public_key(const std::string& key_file);

}  // namespace brine::ssh
