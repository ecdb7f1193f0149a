#pragma once

#include <functional>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "wire/local_channel.h"

namespace brine::minion {

/// The daemon's socket for its jobs and salt-call: one request and one answer on each connection. It never waits for a
/// caller, which may have been stopped half-way.
class LocalRequests {
 public:
  /// An Error that it throws is the caller's answer.
  using Handler = std::function<Value(const Value& request)>;

  LocalRequests(const std::string& path, Handler handler);

  /// Does all that can be done now. Call it when one of descriptors() is readable, or after seconds_to_wait().
  void advance();
  std::vector<int> descriptors() const;
  std::optional<double> seconds_to_wait() const;

 private:
  struct Caller {
    wire::LocalChannel channel;
    double deadline;
    std::optional<std::string> unsent{};  // of its answer
  };

  /// Returns whether it is done with.
  bool serve(Caller& caller) const;
  Value answer(const Value& request) const;

  const os::Descriptor listener_;
  const Handler handler_;
  std::list<Caller> callers_;
};

}  // namespace brine::minion
