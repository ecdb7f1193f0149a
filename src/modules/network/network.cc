#include "os/network.h"

#include <algorithm>
#include <cmath>

#include "base/digest.h"
#include "base/log.h"
#include "base/text.h"
#include "function/registry.h"

namespace brine::modules {
namespace {

struct NetworkArgs {
  std::string interface;
  bool include_loopback = false;
  std::string cidr;
  std::string type;
  std::string address;
  std::string netmask;
  bool verbose = false;
};

using A = NetworkArgs;

IpNetwork network_of(const std::string& text) {
  const auto network = IpNetwork::parse(text);
  if (!network) throw Error("'{}' is not an address or a network", text);
  return *network;
}

bool lies_in(const IpAddress& address, const Strings& networks) {
  return std::any_of(networks.begin(), networks.end(),
                     [&](const std::string& text) { return network_of(text).contains(address); });
}

bool is_loopback(const IpAddress& address) { return lies_in(address, {"127.0.0.0/8", "::1/128"}); }

bool is_private(const IpAddress& address) {
  return is_loopback(address) ||
         lies_in(address, {"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "169.254.0.0/16", "fc00::/7", "fe80::/10"});
}

Dict facts_of(const os::Interface& interface) {
  List inet;
  List inet6;
  for (const IpNetwork& network : interface.addresses) {
    const IpAddress& address = network.address;
    if (address.v6) {
      const char* scope = is_loopback(address) ? "host" : lies_in(address, {"fe80::/10"}) ? "link" : "global";
      inet6.emplace_back(
          Dict{{"address", address.str()}, {"prefixlen", std::to_string(network.prefix)}, {"scope", scope}});
    } else {
      inet.emplace_back(Dict{{"address", address.str()},
                             {"netmask", network.netmask().str()},
                             {"broadcast", is_loopback(address) ? Value() : Value(network.last().str())},
                             {"label", interface.name}});
    }
  }
  Dict facts{{"up", interface.up}, {"hwaddr", interface.hardware_address}};
  if (!inet.empty()) facts.set("inet", inet);
  if (!inet6.empty()) facts.set("inet6", inet6);
  return facts;
}

Value interfaces(Context&, const NoArgs&) {
  Dict all;
  for (const os::Interface& interface : os::interfaces()) all.set(interface.name, facts_of(interface));
  return all;
}

/// As in Salt, the answer for an unknown interface is a sentence: trees ask for interfaces that only some machines
/// have.
template <Value (*pick)(const Value& facts)>
Value of_named_interface(Context& context, const A& args) {
  const Value all = interfaces(context, {});
  if (!all[args.interface].is_none()) return pick(all[args.interface]);
  const std::string sentence = fmt::format("Interface \"{}\" not in available interfaces: \"{}\"", args.interface,
                                           join(all.as_dict().key_names(), "\", \""));
  log::error("{}", sentence);
  return sentence;
}

Value hw_addr(const Value& facts) { return facts["hwaddr"]; }
Value interface(const Value& facts) { return facts["inet"].is_none() ? "" : facts["inet"]; }
Value interface_ip(const Value& facts) {
  return facts["inet"].truthy() ? facts["inet"].as_list().front()["address"] : "";
}

std::vector<IpNetwork> chosen_networks(const A& args, bool v6) {
  std::vector<IpNetwork> chosen;
  const Strings patterns = split(args.interface.empty() ? "*" : args.interface, ",");
  for (const os::Interface& candidate : os::interfaces()) {
    if (std::none_of(patterns.begin(), patterns.end(),
                     [&](const std::string& glob) { return glob_match(glob, candidate.name); }))
      continue;
    for (const IpNetwork& network : candidate.addresses) {
      const IpAddress& address = network.address;
      if (address.v6 != v6 || (is_loopback(address) && !args.include_loopback)) continue;
      if (!args.cidr.empty() && !lies_in(address, {args.cidr})) continue;
      if (args.type.empty() || is_private(address) == (args.type == "private")) chosen.push_back(network);
    }
  }
  std::sort(chosen.begin(), chosen.end(),
            [](const IpNetwork& left, const IpNetwork& right) { return left.address < right.address; });
  return chosen;
}

template <bool v6, bool as_networks>
Value addresses(Context&, const A& args) {
  Strings texts;
  for (const IpNetwork& network : chosen_networks(args, v6)) {
    const std::string text = as_networks ? IpNetwork{network.first(), network.prefix}.str() : network.address.str();
    if (!contains(texts, text)) texts.push_back(text);
  }
  return texts;
}

/// Nothing lies in what is no network, as when the pillar key for it is empty.
bool is_network(const std::string& cidr) {
  if (IpNetwork::parse(cidr)) return true;
  log::error("Invalid CIDR '{}'", cidr);
  return false;
}

Value in_subnet(Context&, const A& args) {
  return is_network(args.cidr) && !chosen_networks(args, network_of(args.cidr).address.v6).empty();
}

Value ip_in_subnet(Context&, const A& args) {
  return is_network(args.cidr) && lies_in(network_of(args.address).address, {args.cidr});
}

Value private_address(Context&, const A& args) { return is_private(network_of(args.address).address); }
Value loopback_address(Context&, const A& args) { return is_loopback(network_of(args.address).address); }

template <bool v6>
Value networks(Context& context, const A& args) {
  const Value texts = addresses<v6, true>(context, args);
  if (!args.verbose) return texts;
  Dict described;
  for (const Value& text : texts.as_list()) {
    const IpNetwork network = network_of(text.str());
    const int bits = network.address.bit_count() - network.prefix;
    described.set(text,
                  Dict{{"address", network.address.str()},
                       {"netmask", network.netmask().str()},
                       {"num_addresses", bits < 63 ? Value(std::int64_t{1} << bits) : Value(std::ldexp(1.0, bits))},
                       {"prefixlen", network.prefix}});
  }
  return described;
}

Value interfaces_starting_with(Context&, const A& args) {
  Strings names;
  for (const os::Interface& candidate : os::interfaces()) {
    for (const IpNetwork& network : candidate.addresses) {
      if (!network.address.v6 && network.address.str().starts_with(args.cidr)) names.push_back(candidate.name);
    }
  }
  return names;
}

Value calc_net(Context&, const A& args) {
  const IpNetwork network = network_of(args.netmask.empty() ? args.address : args.address + "/" + args.netmask);
  return IpNetwork{network.first(), network.prefix}.str();
}

Value convert_cidr(Context&, const A& args) {
  const IpNetwork network = network_of(args.cidr);
  return Dict{
      {"network", network.first().str()}, {"netmask", network.netmask().str()}, {"broadcast", network.last().str()}};
}

std::string hex_digits(const IpAddress& address) {
  return to_hex(
      {reinterpret_cast<const char*>(address.bytes.data()), static_cast<std::size_t>(address.bit_count() / 8)});
}

Value in_hexadecimal(Context&, const A& args) { return to_upper(hex_digits(network_of(args.address).address)); }

Value reverse_name(Context&, const A& args) {
  const IpAddress address = network_of(args.address).address;
  Strings labels = address.v6 ? Strings() : split(address.str(), ".");
  for (const char digit : address.v6 ? hex_digits(address) : "") labels.emplace_back(1, digit);
  std::ranges::reverse(labels);
  return join(labels, ".") + (address.v6 ? ".ip6.arpa" : ".in-addr.arpa");
}

Value netmask_of(Context&, const A& args) { return network_of(args.cidr).netmask().str(); }
Value broadcast_of(Context&, const A& args) { return network_of(args.cidr).last().str(); }

template <bool as_v6>
Value every_address(Context&, const A& args) {
  constexpr int most_bits = 20;
  const IpNetwork network = network_of(args.cidr);
  const int bits = network.address.bit_count() - network.prefix;
  if (bits > most_bits) throw Error("{} has more than {} addresses", args.cidr, 1 << most_bits);
  Strings all;
  for (IpAddress address = network.first(); std::ssize(all) < (1 << bits);) {
    all.push_back((as_v6 && !address.v6 ? "::ffff:" : "") + address.str());
    for (int byte = address.bit_count() / 8 - 1; byte >= 0 && ++address.bytes.at(byte) == 0;) --byte;
  }
  return all;
}

Value get_hostname(Context&, const NoArgs&) { return os::host_name(); }
Value get_fqdn(Context&, const NoArgs&) { return os::qualified_host_name(); }

}  // namespace

void declare_network(Module& module) {
  const auto listing = [&](std::string_view name, auto body, std::string_view doc, std::string_view example) {
    module.function(name, body, doc)
        .optional("interface", &A::interface, "Only these interfaces; globs, joined by commas.")
        .optional("include_loopback", &A::include_loopback, "Count loopback addresses.")
        .optional("cidr", &A::cidr, "Only those in this network.")
        .optional("type", &A::type, "Only the `private` or the `public` ones.")
        .example(example);
  };
  listing("network.ip_addrs", &addresses<false, false>, "List the IPv4 addresses.", "salt '*' network.ip_addrs");
  listing("network.ip_addrs6", &addresses<true, false>, "List the IPv6 addresses.", "salt '*' network.ip_addrs6");
  listing("network.subnets", &addresses<false, true>, "List the IPv4 networks.", "salt '*' network.subnets");
  listing("network.subnets6", &addresses<true, true>, "List the IPv6 networks.", "salt '*' network.subnets6");
  module.function_alias("network.ipaddrs", "network.ip_addrs");
  module.function_alias("network.ipaddrs6", "network.ip_addrs6");
  const auto of_interface = [&](std::string_view name, auto body, std::string_view doc, std::string_view example) {
    module.function(name, body, doc).required("iface", &A::interface, "The interface.").example(example);
  };
  of_interface("network.interface", &of_named_interface<interface>, "Return an interface's IPv4 addresses.",
               "salt '*' network.interface eth0");
  of_interface("network.interface_ip", &of_named_interface<interface_ip>, "Return an interface's first IPv4 address.",
               "salt '*' network.interface_ip eth0");
  of_interface("network.hw_addr", &of_named_interface<hw_addr>, "Return an interface's hardware address.",
               "salt '*' network.hw_addr eth0");
  module.function_alias("network.hwaddr", "network.hw_addr");
  const auto of_address = [&](std::string_view name, auto body, std::string_view doc, std::string_view example) {
    return module.function(name, body, doc)
        .required("ip_addr", &A::address, "The address.")
        .self_contained()
        .example(example);
  };
  of_address("network.ip_in_subnet", &ip_in_subnet, "Return whether an address is in a network.",
             "salt '*' network.ip_in_subnet 10.1.2.3 10.0.0.0/8")
      .required("cidr", &A::cidr, "The network.");
  of_address("network.is_private", &private_address, "Return whether an address is private.",
             "salt '*' network.is_private 10.1.2.3");
  of_address("network.is_loopback", &loopback_address, "Return whether an address is a loopback one.",
             "salt '*' network.is_loopback ::1");
  of_address("network.calc_net", &calc_net, "Return the network of an address.",
             "salt '*' network.calc_net 10.1.2.3 255.255.0.0")
      .optional("netmask", &A::netmask, "The netmask, unless the address has a prefix length.");
  of_address("network.reverse_ip", &reverse_name, "Return the name under which DNS keeps an address.",
             "salt '*' network.reverse_ip 10.1.2.3");
  module.function("network.iphexval", &in_hexadecimal, "Return an address in hexadecimal.")
      .required("ip", &A::address, "The address.")
      .self_contained();
  module
      .function("network.convert_cidr", &convert_cidr, "Return the first address, netmask and broadcast of a network.")
      .required("cidr", &A::cidr, "The network.")
      .self_contained();
  module.function("network.ifacestartswith", &interfaces_starting_with, "List the interfaces with such an address.")
      .required("cidr", &A::cidr, "The start of an IPv4 address, as text.");
  const auto networks_of = [&](std::string_view name, auto body, std::string_view doc) {
    module.function(name, body, doc)
        .optional("interface", &A::interface, "Only these interfaces; globs, joined by commas.")
        .optional("include_loopback", &A::include_loopback, "Count loopback networks.")
        .optional("verbose", &A::verbose, "Describe each.");
  };
  networks_of("network.ip_networks", &networks<false>, "List the IPv4 networks.");
  networks_of("network.ip_networks6", &networks<true>, "List the IPv6 networks.");
  module.function("network.in_subnet", &in_subnet, "Return whether the machine is in a network.")
      .required("cidr", &A::cidr, "The network.")
      .example("salt '*' network.in_subnet 10.0.0.0/8");
  module.function("network.interfaces", &interfaces, "Return every interface and its addresses.")
      .example("salt '*' network.interfaces");
  module.function("network.get_hostname", &get_hostname, "Return the host name.")
      .example("salt '*' network.get_hostname");
  module.function("network.get_fqdn", &get_fqdn, "Return the qualified host name, without asking DNS.")
      .example("salt '*' network.get_fqdn");
}

void declare_netaddress(Module& module) {
  const auto of_network = [&](std::string_view name, auto body, std::string_view doc) {
    module.function(name, body, doc).required("cidr", &A::cidr, "The network.").self_contained();
  };
  of_network("netaddress.list_cidr_ips", &every_address<false>, "List every address of a network.");
  of_network("netaddress.list_cidr_ips_ipv6", &every_address<true>, "The same, written as IPv6.");
  of_network("netaddress.cidr_netmask", &netmask_of, "Return the netmask of a network.");
  of_network("netaddress.cidr_broadcast", &broadcast_of, "Return the last address of a network.");
}

}  // namespace brine::modules
