#pragma once

#include <string>

#include "cli/common_flags.h"
#include "os/descriptor.h"

namespace brine::cli {

/// --trace, and what `--out=profile` shows of a run on this machine beyond its states.
class RunProfile {
 public:
  explicit RunProfile(CommandLine& line);

  /// Starts the timeline if either is asked for, and opens the file, so that a bad path fails before the run.
  void start(const Printer& printer);
  void write_trace() const;
  void print_tables(const Printer& printer) const;

 private:
  std::string trace_path_;
  os::Descriptor trace_;
};

}  // namespace brine::cli
