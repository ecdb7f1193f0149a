#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "os/descriptor.h"
#include "os/write.h"

namespace brine::python {

struct Launch {
  std::string executable;
  std::string cachedir;
  bool is_fallback = false;  // it serves the modules of an installed Salt, and not a tree's code
  bool prints = false;       // what the code prints goes to standard output, and not to standard error
  bool is_pooled = false;    // it forks for each turn, in which a call may take no longer than `pillar_timeout`

  bool operator==(const Launch&) const = default;
};

/// A Python that runs Brine's host program, and the framed messages to and from it. When either function throws, the
/// process is of no further use.
class Process {
 public:
  explicit Process(Launch launch);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  const Launch& launch() const { return launch_; }
  /// False in a fork of the process that started it.
  bool is_own() const;

  void send(std::string_view message);
  std::string receive(std::optional<double> seconds);

 private:
  /// False at the end of the stream.
  bool read_more(std::optional<double> deadline);
  void kill() const;
  [[noreturn]] void report_end();

  Launch launch_;
  std::unique_ptr<os::TemporaryDirectory> scratch_;  // for the host's files, when the `cachedir` is another user's
  os::Descriptor socket_;
  int parent_ = 0;
  int pid_ = 0;
  std::string input_;
};

}  // namespace brine::python
