#pragma once

#include <functional>
#include <string>
#include <vector>

#include "function/context.h"

namespace brine::returners {

/// The calls that wait for one returner, as files in the `cachedir`. Several processes may add; one delivers.
class Backlog {
 public:
  struct Call {
    std::string function;
    List arguments;
  };

  /// Throws for a name that no returner could have.
  Backlog(const config::Config& config, std::string returner);

  /// The returners that have a backlog.
  static Strings waiting(const config::Config& config);

  void add(const std::vector<Call>& calls) const;
  /// Makes the calls, oldest first, until none is left or the returner is unreachable, and says whether none is left.
  /// A call that fails for any other reason is logged and dropped.
  bool deliver(Context& context, const std::function<void()>& before_call = {}) const;

 private:
  Strings oldest_that_fit() const;
  bool deliver_file(Context& context, const std::string& path, const std::function<void()>& before_call) const;

  std::string returner_;
  std::string folder_;
};

}  // namespace brine::returners
