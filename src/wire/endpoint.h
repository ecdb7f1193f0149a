#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "base/ip.h"
#include "os/descriptor.h"

namespace brine::wire {

/// A peer that sends a longer frame is disconnected.
inline constexpr std::size_t max_frame_size = std::size_t{64} << 20;

inline bool is_port(std::int64_t number) { return number >= 1 && number <= UINT16_MAX; }

struct Endpoint {
  IpAddress address;
  int port = 0;
  /// The address of this machine to connect from.
  std::optional<IpAddress> source{};

  /// A socket that does not block, and is connecting. Throws when that fails at once.
  os::Descriptor dial() const;
  /// "tcp://address:port".
  std::string str() const;
};

}  // namespace brine::wire
