#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "tests/support/yaml_agreement.h"

/// Whatever Brine's own reader takes, libyaml must take too, and read alike.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto agreement = brine::formats::compare_yaml_readers({reinterpret_cast<const char*>(data), size});
  if (agreement.difference.empty()) return 0;
  std::fprintf(stderr, "%s\n", agreement.difference.c_str());
  std::abort();
}
