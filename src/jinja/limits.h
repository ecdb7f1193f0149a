#pragma once

#include <chrono>
#include <cstddef>
#include <optional>

#include "jinja/heap_meter.h"

namespace brine::jinja {

struct Limits {
  std::size_t text_bytes = std::size_t{64} << 20U;  // of the output, and of any one string
  std::size_t list_items = 1'000'000;               // of a range, and of any one list
  std::size_t memory_bytes = std::size_t{1} << 30U;
  std::chrono::milliseconds time{60'000};
};

/// Holds the render on this thread to its limits, through the functions below. Renders may nest.
class Budget {
 public:
  explicit Budget(const Limits& limits);
  Budget(const Budget&) = delete;
  Budget& operator=(const Budget&) = delete;
  ~Budget();

 private:
  using Clock = std::chrono::steady_clock;
  friend class Unmetered;
  friend void spend_step();
  friend void check_text_size(std::size_t bytes);
  friend void check_list_size(std::size_t items);

  void check(bool must_meter);

  Limits limits_;
  Budget* outer_;
  Clock::time_point deadline_;
  Clock::time_point metered_from_;
  std::optional<HeapMeter> heap_;
  unsigned steps_ = 0;
};

/// While one lives, time does not count against the render: it is waiting for a command or for a file.
class Unmetered {
 public:
  Unmetered() = default;
  Unmetered(const Unmetered&) = delete;
  Unmetered& operator=(const Unmetered&) = delete;
  ~Unmetered();

 private:
  Budget::Clock::time_point start_ = Budget::Clock::now();
};

/// Counts one level of recursion on this thread, across nested renders, and throws before the stack could overflow.
class Nesting {
 public:
  Nesting();
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting();
};

/// Call this in any loop whose length the template decides.
void spend_step();
// Call these before making something of that size.
void check_text_size(std::size_t bytes);
void check_list_size(std::size_t items);
/// A product that cannot wrap round.
std::size_t saturating_product(std::size_t left, std::size_t right);

}  // namespace brine::jinja
