#pragma once

#include "base/value.h"

namespace brine::wire {

/// What Brine's peers can do beyond Salt's protocol. Each lists its own at sign-in, and uses those that both have. Salt
/// lists none, and a name that a peer does not know is passed over.
struct Capabilities {
  bool fetch_files = false;  // the request `_fetch_files`

  static Capabilities of_this_program();
  /// From a sign-in or its answer.
  static Capabilities read(const Value& message);
  void add_to(Dict& message) const;
  Capabilities shared_with(const Capabilities& other) const;
};

}  // namespace brine::wire
