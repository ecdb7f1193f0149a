#pragma once

#include <optional>
#include <string>

#include "cli/command_line.h"
#include "client/job_follower.h"

namespace brine::cli {

/// The flags that say how to read a target, and how long to wait for it.
class TargetFlags {
 public:
  /// salt-cp has another use for -C.
  explicit TargetFlags(CommandLine& line, bool takes_dash_c = true);

  /// A job for `target`, as yet without a function.
  Job job(const std::string& target) const;
  client::Patience patience(const config::Config& config) const;
  /// Whether a word of the command line is one of the flags that choose a type of target.
  static bool is_type_flag(std::string_view word);

 private:
  CommandLine& line_;
  Strings types_;
  std::string delimiter_;
  std::optional<double> timeout_;
};

/// Prints Salt's message for a target that matches nobody, and ends with its status. `cause` goes to standard error.
[[noreturn]] void exit_for_no_match(const Job& job, std::string cause = "");

/// A line on standard error.
void tell_user(std::string_view line);

}  // namespace brine::cli
