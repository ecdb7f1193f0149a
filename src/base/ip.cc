#include "base/ip.h"

#include <arpa/inet.h>

#include <algorithm>
#include <bit>

#include "base/text.h"

namespace brine {
namespace {

std::optional<int> prefix_of_netmask(const IpAddress& mask) {
  int prefix = 0;
  for (const std::uint8_t byte : mask.bytes) prefix += std::popcount(byte);
  if (mask.v6 || IpNetwork{mask, prefix}.netmask() != mask) return std::nullopt;
  return prefix;
}

}  // namespace

std::optional<IpAddress> IpAddress::parse(std::string_view text) {
  IpAddress address{.v6 = brine::contains(text, ":")};
  if (address.v6) text = text.substr(0, text.find('%'));  // the zone of a link-local address
  if (text.find('\0') != std::string_view::npos) return std::nullopt;
  if (inet_pton(address.v6 ? AF_INET6 : AF_INET, std::string(text).c_str(), address.bytes.data()) != 1) {
    return std::nullopt;
  }
  return address;
}

std::string IpAddress::str() const {
  char text[INET6_ADDRSTRLEN];
  return inet_ntop(v6 ? AF_INET6 : AF_INET, bytes.data(), text, sizeof text);
}

std::optional<IpNetwork> IpNetwork::parse(std::string_view text) {
  const std::size_t slash = text.find('/');
  const auto address = IpAddress::parse(text.substr(0, slash));
  if (!address) return std::nullopt;
  if (slash == std::string_view::npos) return IpNetwork{*address, address->bit_count()};

  const std::string_view suffix = text.substr(slash + 1);
  if (const auto mask = IpAddress::parse(suffix); mask && !address->v6) {
    const auto prefix = prefix_of_netmask(*mask);
    if (!prefix) return std::nullopt;
    return IpNetwork{*address, *prefix};
  }
  const auto length = parse_int(suffix);
  if (!length || suffix[0] == '+' || suffix[0] == '-' || *length > address->bit_count()) return std::nullopt;
  return IpNetwork{*address, static_cast<int>(*length)};
}

IpAddress IpNetwork::netmask() const {
  IpAddress mask{.v6 = address.v6};
  for (int byte = 0; byte < address.bit_count() / 8; ++byte) {
    mask.bytes[byte] = static_cast<std::uint8_t>(0xff00 >> std::clamp(prefix - byte * 8, 0, 8));
  }
  return mask;
}

IpAddress IpNetwork::first() const {
  IpAddress result = netmask();
  for (std::size_t byte = 0; byte < result.bytes.size(); ++byte) result.bytes[byte] &= address.bytes[byte];
  return result;
}

IpAddress IpNetwork::last() const {
  IpAddress result = netmask();
  for (int byte = 0; byte < address.bit_count() / 8; ++byte) {
    result.bytes[byte] = static_cast<std::uint8_t>(~result.bytes[byte] | address.bytes[byte]);
  }
  return result;
}

bool IpNetwork::contains(const IpAddress& other) const {
  return other.v6 == address.v6 && IpNetwork{other, prefix}.first() == first();
}

std::string IpNetwork::str() const { return address.str() + "/" + std::to_string(prefix); }

}  // namespace brine
