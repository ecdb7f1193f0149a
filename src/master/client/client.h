#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "config/config.h"
#include "wire/local_channel.h"

namespace brine::master {

/// No master is running, or it went away.
class MasterUnreachable : public Error {
 public:
  using Error::Error;
};

/// The master could not understand a target. Nothing was sent.
class TargetRefused : public Error {
 public:
  using Error::Error;
};

std::string control_socket_path(const config::Config& config);

/// A connection to the master on this machine; master/control_commands.cc has the commands. It belongs to one thread.
class Client {
 public:
  struct Event {
    std::string tag;
    Value data;
  };

  /// Throws an Error that says what to do when the master is not running or the user may not reach it.
  explicit Client(const config::Config& config);

  Value request(std::string_view command, Dict fields = {});
  /// The next event that this connection listens for or follows. Nothing when the time passes or `interrupt` becomes
  /// readable first.
  std::optional<Event> next_event(std::optional<double> seconds, int interrupt = -1);

 private:
  wire::LocalChannel channel_;
  std::deque<Value> events_;  // those that came before a reply
};

}  // namespace brine::master
