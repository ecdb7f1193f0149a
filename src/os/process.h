#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "os/descriptor.h"

namespace brine::os {

struct Command {
  std::vector<std::string> argv{};                         // argv[0] is looked up in the command's PATH
  std::vector<std::pair<std::string, std::string>> env{};  // laid over this process's environment
  bool clean_env = false;                                  // start from an empty environment instead
  std::string cwd{};
  std::string user{};  // run as this user, with their groups
  std::string group{};
  std::optional<unsigned> umask{};
  std::optional<std::string> input{};       // /dev/null without it
  std::optional<double> timeout_seconds{};  // then the whole process group is killed
  bool merge_stderr = false;
  bool background = false;  // start it in a session of its own, discard its output and do not wait
};

struct CommandResult {
  int pid = 0;
  int status = 0;  // the exit status, or minus the signal that ended it
  bool timed_out = false;
  std::string out;
  std::string err;
};

/// Runs a program to its end. Safe with threads. Throws only when the program cannot be started.
CommandResult run(const Command& command);

/// The path of a program in PATH or the usual system folders.
std::optional<std::string> which(std::string_view program);

std::optional<std::string> get_env(const std::string& name);
/// Nothing removes the variable. Not safe while other threads run.
void set_env(const std::string& name, const std::optional<std::string>& value);
std::vector<std::pair<std::string, std::string>> environment();
int process_id();
/// The program that this process runs.
std::string executable_path();

}  // namespace brine::os
