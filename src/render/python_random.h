#pragma once

#include <cstdint>
#include <random>

#include "base/value.h"

namespace brine::render {

/// Python's random.Random, so that a seed picks in Brine what it picked in Salt. It is not fit for secrets.
class PythonRandom {
 public:
  /// An integer or a text; None for a sequence that differs each time.
  explicit PythonRandom(const Value& seed);

  /// From 0 up to, and without, a `bound` that is positive.
  std::uint64_t below(std::uint64_t bound);

 private:
  std::mt19937 generator_;
};

/// Salt's `random_sample`.
List seeded_sample(List pool, std::size_t count, const Value& seed);

}  // namespace brine::render
