#pragma once

namespace brine::python {

/// A cache of the Context: how often Python has been given control. Its code may change the machine without telling
/// Brine, so an answer that must be current holds only while this stays the same.
struct Turns {
  unsigned count = 0;
};

}  // namespace brine::python
