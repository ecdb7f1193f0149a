#include "jinja/limits.h"

#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <limits>
#include <memory>
#include <utility>

#include "base/error.h"

namespace brine::jinja {
namespace {

constexpr int max_nesting = 2000;
/// Half of a thread's stack. Only the large frames of a build with sanitizers reach this first.
constexpr std::uintptr_t max_stack_bytes = std::uintptr_t{4} << 20U;
constexpr unsigned steps_between_checks = 64;
constexpr std::size_t large_allocation = std::size_t{4} << 20U;
constexpr std::chrono::milliseconds time_between_memory_checks{100};
constexpr Limits default_limits;

thread_local Budget* current = nullptr;
thread_local int nesting = 0;
thread_local std::uintptr_t stack_start = 0;

/// The kernel is asked because the programs do not all have the same allocator.
std::optional<std::size_t> memory_in_use() {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> figures(std::fopen("/proc/self/statm", "re"), &std::fclose);
  std::size_t resident_pages = 0;
  if (!figures || std::fscanf(figures.get(), "%*u %zu", &resident_pages) != 1) return std::nullopt;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

}  // namespace

Budget::Budget(const Limits& limits)
    : limits_(limits),
      outer_(std::exchange(current, this)),
      deadline_(Clock::now() + limits.time),
      next_memory_check_(Clock::now() + time_between_memory_checks) {}

Budget::~Budget() { current = outer_; }

void Budget::check() {
  const Clock::time_point now = Clock::now();
  if (now > deadline_) throw Error("the template ran for more than {} seconds", limits_.time.count() / 1000.0);
  // Asking is slow, so an ordinary render never does.
  if (now < next_memory_check_) return;
  next_memory_check_ = now + time_between_memory_checks;
  const auto in_use = memory_in_use();
  if (!in_use) return;
  if (!memory_at_start_) memory_at_start_ = in_use;
  if (*in_use > *memory_at_start_ + limits_.memory_bytes) {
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
  if (current && ++current->steps_ % steps_between_checks == 0) current->check();
}

void check_text_size(std::size_t bytes) {
  const std::size_t limit = (current ? current->limits_ : default_limits).text_bytes;
  if (bytes > limit) throw Error("the template makes a text of more than {} MiB", limit >> 20U);
  if (current && bytes > large_allocation) current->check();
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
