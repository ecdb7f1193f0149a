#pragma once

#include <cstdint>
#include <vector>

#include "base/error.h"
#include "base/value.h"

namespace brine::state {

/// What a state's `retry` argument asks for. As in Salt, a default stands in for whatever is malformed.
struct RetryPolicy {
  explicit RetryPolicy(const Value& retry);

  /// The seconds before the next attempt.
  double pause() const;

  bool until = true;
  std::int64_t attempts = 1;
  std::int64_t interval = 30;
  std::int64_t splay = 0;
  std::vector<Error> passed_over;
};

}  // namespace brine::state
