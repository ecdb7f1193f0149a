#pragma once

#include <cstdint>

/// System calls that are younger than the headers of glibc 2.28, on which the packages are built. They have one number
/// on all architectures, and an older kernel fails them with ENOSYS.
namespace brine::os::kernel {

inline constexpr long pidfd_open = 434;   // Linux 5.3
inline constexpr long close_range = 436;  // Linux 5.9
inline constexpr long openat2 = 437;      // Linux 5.6

struct OpenHow {
  std::uint64_t flags = 0;
  std::uint64_t mode = 0;
  std::uint64_t resolve = 0;
};
inline constexpr std::uint64_t resolve_no_symlinks = 0x04;

}  // namespace brine::os::kernel
