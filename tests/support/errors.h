#pragma once

#include <gtest/gtest.h>

#include <string>

#include "base/error.h"
#include "base/value.h"

namespace brine {

inline void PrintTo(const Value& value, std::ostream* out) { *out << value.repr(); }

/// The report of the Error that `action` throws.
template <class Action>
std::string error_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.report();
  }
  return "(nothing was thrown)";
}

inline testing::AssertionResult mentions(const std::string& text, const std::string& piece) {
  if (text.find(piece) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "'" << piece << "' is not in: " << text;
}

}  // namespace brine
