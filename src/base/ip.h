#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace brine {

struct IpAddress {
  bool v6 = false;
  std::array<std::uint8_t, 16> bytes{};  // network order; IPv4 uses the first four

  static std::optional<IpAddress> parse(std::string_view text);
  int bit_count() const { return v6 ? 128 : 32; }
  std::string str() const;
  auto operator<=>(const IpAddress&) const = default;
};

/// An address with a prefix length, such as 10.1.2.3/8.
struct IpNetwork {
  IpAddress address;
  int prefix = 0;

  /// Takes "address", "address/length" and, for IPv4, "address/netmask". Host bits may be set.
  static std::optional<IpNetwork> parse(std::string_view text);
  IpAddress first() const;
  IpAddress last() const;
  IpAddress netmask() const;
  bool has_host_bits() const { return first() != address; }
  bool contains(const IpAddress& other) const;
  std::string str() const;
};

}  // namespace brine
