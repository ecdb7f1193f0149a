#pragma once

#include "os/process.h"

namespace brine::os {

/// What become the standard input, output and error of a new process.
struct Streams {
  int in;
  int out;
  int err;
};

/// Starts a program and returns its process id; `input`, `merge_stderr` and waiting are left to the caller. It leads
/// a process group when it has a timeout or runs in the background. Throws when it cannot be started.
int spawn(const Command& command, const Streams& streams);

/// The exit status, or minus the signal that ended it.
int wait_for(int pid);

}  // namespace brine::os
