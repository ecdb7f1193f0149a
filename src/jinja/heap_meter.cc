// No allocator that the programs use keeps figures by thread, so this file replaces `new` and `delete` to count. They
// stay out of line, because the compiler would otherwise take their malloc() and free() for a mismatch.

#include "jinja/heap_meter.h"

#include <malloc.h>
#include <mimalloc.h>

#include <algorithm>
#include <cstdlib>
#include <new>

// Null in a program without mimalloc. They are called by name because conda-forge's build does not replace malloc().
#pragma weak mi_free
#pragma weak mi_malloc
#pragma weak mi_option_disable
#pragma weak mi_usable_size

namespace brine::jinja {
namespace {

thread_local int meters = 0;
thread_local std::ptrdiff_t balance = 0;

#if MI_MALLOC_VERSION >= 30400
/// Clearing huge pages is a fifth of a short command's time. This must run before the first allocation.
[[gnu::constructor(101)]] void avoid_huge_pages() {
  if (mi_option_disable != nullptr) mi_option_disable(mi_option_allow_thp);
}
#endif

void* allocate(std::size_t bytes) { return mi_malloc != nullptr ? mi_malloc(bytes) : std::malloc(bytes); }
void release(void* block) { mi_free != nullptr ? mi_free(block) : std::free(block); }

std::ptrdiff_t size_of(void* block) {
  return static_cast<std::ptrdiff_t>(mi_usable_size != nullptr ? mi_usable_size(block) : malloc_usable_size(block));
}

[[gnu::cold, gnu::noinline]] void* take_counted(std::size_t bytes) {
  void* block = allocate(bytes);
  balance += size_of(block);
  return block;
}

[[gnu::cold, gnu::noinline]] void give_back_counted(void* block) {
  balance -= size_of(block);
  release(block);
}

/// As `new` must, every malloc() on Linux gives a block of its own for 0 bytes.
void* take(std::size_t bytes) { return meters == 0 ? allocate(bytes) : take_counted(bytes); }
void give_back(void* block) { meters == 0 ? release(block) : give_back_counted(block); }

}  // namespace

HeapMeter::HeapMeter() : start_(balance) { ++meters; }
HeapMeter::~HeapMeter() { --meters; }
std::size_t HeapMeter::bytes() const { return std::max<std::ptrdiff_t>(balance - start_, 0); }

}  // namespace brine::jinja

[[gnu::noinline]] void* operator new(std::size_t bytes) {
  void* block = brine::jinja::take(bytes);
  if (!block) throw std::bad_alloc();
  return block;
}

[[gnu::noinline]] void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return brine::jinja::take(bytes);
}
[[gnu::noinline]] void operator delete(void* block) noexcept { brine::jinja::give_back(block); }
[[gnu::noinline]] void operator delete(void* block, std::size_t /*bytes*/) noexcept { brine::jinja::give_back(block); }
[[gnu::noinline]] void operator delete(void* block, const std::nothrow_t& /*tag*/) noexcept {
  brine::jinja::give_back(block);
}
