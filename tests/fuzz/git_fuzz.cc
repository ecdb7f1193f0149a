#include <cstddef>
#include <cstdint>

#include "base/error.h"
#include "git/snapshot.h"

/// The input is tried as a list of refs, and as a tree.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  constexpr std::size_t id_size = 20;
  std::string_view input(reinterpret_cast<const char*>(data), size);
  brine::git::Snapshot(input, nullptr).commits();
  try {
    while (brine::git::next_entry(input, id_size)) continue;
  } catch (const brine::Error& error) {
    error.report();
  }
  return 0;
}
