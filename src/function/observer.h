#pragma once

#include <string>
#include <string_view>

#include "base/value.h"

namespace brine {

namespace jinja {
struct Decision;
}

/// Watches pillar and states being compiled, for `brine explain`, `check` and `diff`. Each notice comes from the code
/// that decides, so an explanation is true. It belongs to one thread.
class Observer {
 public:
  virtual ~Observer() = default;

  /// Whether decided() is wanted; recording what conditions read slows a render.
  virtual bool wants_decisions() const { return false; }
  virtual void decided(const jinja::Decision& /*decision*/) {}

  /// Asked before a template runs a command or looks at the machine. On a no, its answer is a jinja::Unknown.
  virtual bool allows_machine(std::string_view /*function*/, Pos /*pos*/) { return true; }
  /// Part of a template was passed over, because it depends on such an answer.
  virtual void skipped(Pos /*pos*/) {}
};

}  // namespace brine
