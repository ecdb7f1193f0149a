#include "os/network.h"

#include <fmt/core.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <netpacket/packet.h>
#include <unistd.h>

#include <bit>
#include <climits>
#include <cstring>
#include <memory>

#include "base/text.h"
#include "os/descriptor.h"
#include "os/files.h"

namespace brine::os {
namespace {

IpAddress address_of(const sockaddr* raw, bool v6) {
  IpAddress address{.v6 = v6};
  if (v6) {
    std::memcpy(address.bytes.data(), &reinterpret_cast<const sockaddr_in6*>(raw)->sin6_addr, sizeof(in6_addr));
  } else {
    std::memcpy(address.bytes.data(), &reinterpret_cast<const sockaddr_in*>(raw)->sin_addr, sizeof(in_addr));
  }
  return address;
}

IpNetwork network_of(const ifaddrs& entry) {
  const bool v6 = entry.ifa_addr->sa_family == AF_INET6;
  IpNetwork network{address_of(entry.ifa_addr, v6), 0};
  if (entry.ifa_netmask == nullptr) return network;
  for (const std::uint8_t byte : address_of(entry.ifa_netmask, v6).bytes) network.prefix += std::popcount(byte);
  return network;
}

std::string hardware_address_of(const sockaddr_ll& link) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(&link) + offsetof(sockaddr_ll, sll_addr);
  Strings pairs;
  for (int i = 0; i < link.sll_halen; ++i) pairs.push_back(fmt::format("{:02x}", bytes[i]));
  return join(pairs, ":");
}

/// An address labelled "eth0:1" belongs to eth0.
Interface& interface_for(std::vector<Interface>& known, std::string_view label) {
  const std::string_view name = label.substr(0, label.find(':'));
  for (Interface& interface : known) {
    if (interface.name == name) return interface;
  }
  return known.emplace_back(Interface{.name = std::string(name)});
}

}  // namespace

std::vector<Interface> interfaces() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) throw_errno("list", "the network interfaces");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  std::vector<Interface> found;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    Interface& interface = interface_for(found, entry->ifa_name);
    interface.up = (entry->ifa_flags & IFF_UP) != 0;
    const int family = entry->ifa_addr != nullptr ? entry->ifa_addr->sa_family : AF_UNSPEC;
    if (family == AF_INET || family == AF_INET6) {
      interface.addresses.push_back(network_of(*entry));
    } else if (family == AF_PACKET) {
      interface.hardware_address = hardware_address_of(*reinterpret_cast<const sockaddr_ll*>(entry->ifa_addr));
    }
  }
  return found;
}

std::string host_name() {
  char name[HOST_NAME_MAX + 1] = {};
  if (gethostname(name, HOST_NAME_MAX) != 0) throw_errno("read", "the host name");
  return name;
}

std::string qualified_host_name() {
  std::string name = host_name();
  if (contains(name, ".")) return name;
  for (const std::string& line : split_lines(read_file_if_exists("/etc/hosts").value_or(""))) {
    const Strings words = split_words(std::string_view(line).substr(0, line.find('#')));
    if (!contains(words, name)) continue;
    for (std::size_t i = 1; i < words.size(); ++i) {
      if (contains(words[i], ".") && !words[i].starts_with("localhost")) return words[i];
    }
  }
  return name;
}

}  // namespace brine::os
