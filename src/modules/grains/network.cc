#include "os/network.h"

#include <algorithm>

#include "base/text.h"
#include "modules/grains/detect.h"

namespace brine::modules {
namespace {

Strings in_address_order(std::vector<IpAddress> addresses, bool v6) {
  std::sort(addresses.begin(), addresses.end());
  addresses.erase(std::unique(addresses.begin(), addresses.end()), addresses.end());
  Strings texts;
  for (const IpAddress& address : addresses) {
    if (address.v6 == v6) texts.push_back(address.str());
  }
  return texts;
}

void add_interfaces(Dict& grains) {
  Dict hardware;
  Dict by_interface[3];  // IPv4, IPv6, both
  std::vector<IpAddress> all;
  for (const os::Interface& interface : os::interfaces()) {
    Strings texts[2];
    for (const IpNetwork& network : interface.addresses) {
      texts[network.address.v6 ? 1 : 0].push_back(network.address.str());
      all.push_back(network.address);
    }
    hardware.set(interface.name, interface.hardware_address);
    by_interface[0].set(interface.name, texts[0]);
    by_interface[1].set(interface.name, texts[1]);
    texts[0].insert(texts[0].end(), texts[1].begin(), texts[1].end());
    by_interface[2].set(interface.name, texts[0]);
  }
  grains.update({{"hwaddr_interfaces", hardware},
                 {"ip4_interfaces", by_interface[0]},
                 {"ip6_interfaces", by_interface[1]},
                 {"ip_interfaces", by_interface[2]},
                 {"ipv4", in_address_order(all, false)},
                 {"ipv6", in_address_order(all, true)}});
}

/// The words of each line of a system file, without its comments.
std::vector<Strings> read_rows(const std::string& path) {
  std::vector<Strings> rows;
  for (const std::string& line : split_lines(read_fact(path))) {
    Strings words = split_words(line.substr(0, line.find_first_of("#;")));
    if (words.size() >= 2) rows.push_back(std::move(words));
  }
  return rows;
}

void add_names(Dict& grains) {
  const std::string fqdn = os::qualified_host_name();
  const Strings parts = split(fqdn, ".", 1);
  std::vector<IpAddress> addresses;
  for (const Strings& row : read_rows("/etc/hosts")) {
    if (const auto address = contains(row, fqdn) ? IpAddress::parse(row[0]) : std::nullopt)
      addresses.push_back(*address);
  }
  // A name that only DNS knows most likely stands for the machine's outward addresses.
  const bool only_in_dns = addresses.empty();
  for (const std::string_view version : {"4", "6"}) {
    List listed = Value(in_address_order(addresses, version == "6")).as_list();
    for (const Value& text : only_in_dns ? grains.get(fmt::format("ipv{}", version)).as_list() : List()) {
      const std::string& own = text.as_string();
      if (!own.starts_with("127.") && own != "::1" && !own.starts_with("fe80:")) listed.push_back(text);
    }
    grains.set(fmt::format("fqdn_ip{}", version), std::move(listed));
  }
  grains.update({{"localhost", os::host_name()},
                 {"fqdn", fqdn},
                 {"fqdns", List()},
                 {"host", parts[0]},
                 {"domain", parts.size() == 2 ? parts[1] : ""}});
}

Value resolver_settings() {
  Dict dns{{"nameservers", List()}, {"ip4_nameservers", List()}, {"ip6_nameservers", List()}, {"sortlist", List()},
           {"domain", ""},          {"search", List()},          {"options", List()}};
  for (const Strings& row : read_rows("/etc/resolv.conf")) {
    if (row[0] == "nameserver") {
      dns.at("nameservers").edit_list().emplace_back(row[1]);
      dns.at(contains(row[1], ":") ? "ip6_nameservers" : "ip4_nameservers").edit_list().emplace_back(row[1]);
    } else if (row[0] == "domain") {
      dns.set("domain", row[1]);
    } else if (row[0] == "search" || row[0] == "sortlist" || row[0] == "options") {
      List& words = dns.at(row[0]).edit_list();
      words.insert(words.end(), row.begin() + 1, row.end());
    }
  }
  return dns;
}

/// The kernel prints addresses in hexadecimal: IPv6 in network order, IPv4 as a number in the machine's own.
Value gateway_address(const std::string& hex, bool v6) {
  IpAddress address{.v6 = v6};
  if (v6) {
    for (std::size_t byte = 0; byte < address.bytes.size() && 2 * byte < hex.size(); ++byte) {
      address.bytes[byte] = static_cast<std::uint8_t>(parse_int(hex.substr(2 * byte, 2), 16).value_or(0));
    }
  } else {
    const auto number = static_cast<std::uint32_t>(parse_int(hex, 16).value_or(0));
    std::copy_n(reinterpret_cast<const std::uint8_t*>(&number), sizeof number, address.bytes.begin());
  }
  return address == IpAddress{.v6 = v6} ? Value(true) : Value(address.str());
}

void add_gateways(Dict& grains) {
  Value v4 = false;
  Value v6 = false;
  for (const Strings& row : read_rows("/proc/net/route")) {
    if (row.size() > 7 && row[1] == "00000000" && row[7] == "00000000" && !v4.truthy())
      v4 = gateway_address(row[2], false);
  }
  for (const Strings& row : read_rows("/proc/net/ipv6_route")) {
    if (row.size() > 9 && row[1] == "00" && row[9] != "lo" && !v6.truthy()) v6 = gateway_address(row[4], true);
  }
  grains.update({{"ip_gw", v4.truthy() || v6.truthy()}, {"ip4_gw", v4}, {"ip6_gw", v6}});
}

}  // namespace

void add_network_grains(Dict& grains) {
  add_interfaces(grains);
  add_names(grains);
  add_gateways(grains);
  grains.set("dns", resolver_settings());
}

}  // namespace brine::modules
