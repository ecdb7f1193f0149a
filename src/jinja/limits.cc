#include "jinja/limits.h"

#include <cstdint>
#include <limits>
#include <utility>

#include "base/error.h"

namespace brine::jinja {
namespace {

constexpr int max_nesting = 2000;
/// Half of a thread's stack. Only the large frames of a build with sanitizers reach this first.
constexpr std::uintptr_t max_stack_bytes = std::uintptr_t{4} << 20U;
constexpr unsigned steps_between_checks = 64;
constexpr std::size_t large_allocation = std::size_t{4} << 20U;
/// Counting slows allocation, so an ordinary render, which is shorter and makes nothing large, is not counted.
constexpr std::chrono::milliseconds time_before_metering{50};
constexpr Limits default_limits;

thread_local Budget* current = nullptr;
thread_local int nesting = 0;
thread_local std::uintptr_t stack_start = 0;

}  // namespace

Budget::Budget(const Limits& limits)
    : limits_(limits),
      outer_(std::exchange(current, this)),
      deadline_(Clock::now() + limits.time),
      metered_from_(Clock::now() + time_before_metering) {}

Budget::~Budget() { current = outer_; }

void Budget::check(bool must_meter) {
  const Clock::time_point now = Clock::now();
  if (now > deadline_) throw Error("the template ran for more than {} seconds", limits_.time.count() / 1000.0);
  if (!heap_ && (must_meter || now >= metered_from_)) heap_.emplace();
  if (heap_ && heap_->bytes() > limits_.memory_bytes) {
    throw Error("the template took more than {} MiB of memory", limits_.memory_bytes >> 20U);
  }
}

Unmetered::~Unmetered() {
  if (current) current->deadline_ += Budget::Clock::now() - start_;
}

Nesting::Nesting() {
  const auto here = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  if (nesting == 0) stack_start = here;
  if (nesting >= max_nesting || (here < stack_start && stack_start - here > max_stack_bytes)) {
    throw Error("recursion is too deep: more than {} levels of macros, imports, statements and expressions",
                max_nesting);
  }
  ++nesting;
}

Nesting::~Nesting() { --nesting; }

void spend_step() {
  if (current && ++current->steps_ % steps_between_checks == 0) current->check(false);
}

void check_text_size(std::size_t bytes) {
  const std::size_t limit = (current ? current->limits_ : default_limits).text_bytes;
  if (bytes > limit) throw Error("the template makes a text of more than {} MiB", limit >> 20U);
  if (current && bytes > large_allocation) current->check(true);
}

void check_list_size(std::size_t items) {
  const std::size_t limit = (current ? current->limits_ : default_limits).list_items;
  if (items > limit) throw Error("the template makes a list or range of more than {} items", limit);
}

std::size_t saturating_product(std::size_t left, std::size_t right) {
  std::size_t product = 0;
  return __builtin_mul_overflow(left, right, &product) ? std::numeric_limits<std::size_t>::max() / 2 : product;
}

}  // namespace brine::jinja
