#pragma once

#include <optional>
#include <string>

namespace brine {

/// What a MasterLink also is where this machine is the one that connects. `confirm_within` rests on it.
class MasterProbe {
 public:
  virtual ~MasterProbe() = default;

  /// Signs in over a new connection, since a firewall may spare those that exist. It tries for `seconds`, and then
  /// returns why it could not.
  virtual std::optional<std::string> connect_anew(double seconds) = 0;
  /// Until this is lifted, a request waits no longer, and once one has waited in vain the others fail at once.
  virtual void limit_patience(std::optional<double> seconds) = 0;
};

}  // namespace brine
