#pragma once

#include <cstddef>

namespace brine::jinja {

/// Counts what this thread takes from the heap, less what it gives back, for as long as it lives. Other threads do not
/// affect it. While a thread has none, its allocations pay one test of a thread-local variable.
class HeapMeter {
 public:
  HeapMeter();
  HeapMeter(const HeapMeter&) = delete;
  HeapMeter& operator=(const HeapMeter&) = delete;
  ~HeapMeter();

  std::size_t bytes() const;

 private:
  std::ptrdiff_t start_;
};

}  // namespace brine::jinja
