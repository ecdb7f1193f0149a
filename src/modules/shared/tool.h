#pragma once

#include <string>
#include <string_view>

#include "function/context.h"
#include "os/process.h"

/// Driving the system's own programs: by argument vectors, never through a shell, and in the C locale.
namespace brine::modules {

os::Command tool(Strings argv);
void extend(Strings& words, const Strings& more);

/// Runs a program that only reads.
os::CommandResult ask(Strings argv);
/// Its standard output. Throws when it fails.
std::string ask_output(const os::Command& command);

/// Runs a program that changes the machine, which is refused while a state is only planning.
os::CommandResult attempt_change(Context& context, const os::Command& command);
/// The same, but throws when it fails.
std::string make_change(Context& context, const os::Command& command);

/// What a failed program said, or else its status.
std::string complaint_of(const os::CommandResult& result);

/// Returns `word`, which is about to be a program's argument. Throws when the program would take it for an option,
/// or when it is empty or has several lines. `what` names it in the error.
const std::string& operand(const std::string& word, std::string_view what);
/// Throws when `text`, which is about to be part of one line of a file, would start another.
const std::string& single_line(const std::string& text, std::string_view what);

/// Marks the job as failed, unless the caller is a template or a state.
void report_failure(Context& context, int retcode = 1);

/// A T for what is known about the machine, which starts afresh whenever the machine may have changed.
template <class T>
T& remembered(Context& context) {
  struct Stamped {
    unsigned generation = 0;
    T facts{};
  };
  auto& stamped = context.cache<Stamped>();
  if (stamped.generation != context.machine_generation()) stamped = {context.machine_generation(), T{}};
  return stamped.facts;
}

}  // namespace brine::modules
