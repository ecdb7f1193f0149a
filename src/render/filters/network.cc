#include <algorithm>

#include "base/data.h"
#include "base/error.h"
#include "base/ip.h"
#include "base/text.h"
#include "jinja/limits.h"
#include "jinja/operators.h"
#include "render/filters/library.h"

namespace brine::render {
namespace {

using jinja::Call;

constexpr int any_version = 0;

bool is_within(const IpAddress& address, std::string_view networks) {
  const Strings all = split_words(networks);
  return std::any_of(all.begin(), all.end(),
                     [&](const std::string& text) { return IpNetwork::parse(text)->contains(address); });
}

bool has_property(const IpAddress& address, const std::string& option) {
  constexpr std::string_view private_networks =
      "0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 192.168.0.0/16 "
      "198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 "
      "::/127 ::ffff:0:0/96 64:ff9b:1::/48 100::/64 2001::/23 2001:db8::/32 2002::/16 fc00::/7 fe80::/10";
  constexpr std::string_view reserved_networks =
      "240.0.0.0/4 ::/3 4000::/2 8000::/2 c000::/3 e000::/4 f000::/5 f800::/6 fe00::/9";
  const auto is = [&](std::string_view names) { return contains(split_words(names), option); };
  if (is("private global public")) return is_within(address, private_networks) == (option == "private");
  if (is("link-local link_local linklocal ll")) return is_within(address, "169.254.0.0/16 fe80::/10");
  if (is("site-local site_local sl")) return is_within(address, "fec0::/10");
  if (is("loopback lo")) return is_within(address, "127.0.0.0/8 ::1/128");
  if (is("multicast")) return is_within(address, "224.0.0.0/4 ff00::/8");
  if (is("unspecified")) return is_within(address, "0.0.0.0/32 ::/128");
  if (is("reserved")) return is_within(address, reserved_networks);
  throw Error("'{}' is not a kind of address", option)
      .suggest(option,
               split_words("private global public link-local site-local loopback multicast unspecified reserved"));
}

/// An address, with or without a prefix length, of that version and with every property in `options`.
std::optional<IpNetwork> accepted(const Value& value, int version, const Value& options = {}) {
  if (value.is_object()) value.str();  // an undefined value fails here
  const auto network = value.is_string() ? IpNetwork::parse(value.as_string()) : std::nullopt;
  if (!network || (version != any_version && network->address.v6 != (version == 6))) return std::nullopt;
  for (const std::string& option : comma_list(options)) {
    if (!has_property(network->address, option)) return std::nullopt;
  }
  return network;
}

using Description = Value (*)(const IpNetwork& network, const Value& written);

/// Describes one address, or each of a list with those of IPv4 first. What is not accepted is left out.
Value describe_accepted(const Value& value, int version, const Value& options, Description describe) {
  if (value.is_string() || !jinja::is_iterable(value)) {
    const auto network = accepted(value, version, options);
    return network ? describe(*network, value) : Value();
  }
  List descriptions;
  for (const int wanted : {4, 6}) {
    for (const Value& item : version == any_version || version == wanted ? jinja::items_of(value) : List()) {
      if (const auto network = accepted(item, wanted, options)) descriptions.push_back(describe(*network, item));
    }
  }
  return descriptions;
}

Value with_prefix(const IpNetwork& network, const Value& /*written*/) {
  return fmt::format("{}/{}", network.address.str(), network.prefix);
}

Value normal_form(const IpNetwork& network, const Value& written) {
  return contains(written.as_string(), "/") ? with_prefix(network, written) : Value(network.address.str());
}

Value size_of(const IpNetwork& network, const Value& /*written*/) {
  return jinja::calculate(jinja::Operator::power, 2, network.address.bit_count() - network.prefix);
}

Value hosts_of(const IpNetwork& network, const Value& /*written*/) {
  const int bits = network.address.bit_count() - network.prefix;
  const std::size_t size = std::size_t{1} << std::min(bits, 32);
  jinja::check_list_size(size);
  List hosts;
  IpAddress address = network.first();
  for (std::size_t i = 0; i < size; ++i) {
    const bool is_special = bits > 1 && (i == 0 || (i == size - 1 && !address.v6));
    if (!is_special) hosts.emplace_back(address.str());
    for (int byte = address.bit_count() / 8 - 1; byte >= 0 && ++address.bytes[byte] == 0;) --byte;
  }
  return hosts;
}

template <int Version>
Value is_address(Call& call) {
  const auto [value, options] = call.bind({"ip_addr", {"options", {}}});
  return accepted(value, Version, options).has_value();
}

template <int Version>
Value keep_addresses(Call& call) {
  const auto [value, options] = call.bind({"value", {"options", {}}});
  return describe_accepted(value, Version, options, normal_form);
}

template <Description Describe>
Value describe_networks(Call& call) {
  const auto [value, options, version] = call.bind({"value", {"options", {}}, {"version", {}}});
  const Value result = describe_accepted(
      value, version.truthy() ? static_cast<int>(jinja::int_of(version)) : any_version, options, Describe);
  return result.truthy() ? result : Value();
}

Value bracketed(const Value& value) { return accepted(value, 6) ? Value(fmt::format("[{}]", value)) : value; }

Value bracket_addresses(Call& call) {
  const Value value = call.only();
  if (!value.is_sequence()) return bracketed(value);
  List items = value.as_list();
  std::transform(items.begin(), items.end(), items.begin(), bracketed);
  return items;
}

IpNetwork required_network(const Value& text) {
  const auto network = accepted(text, any_version);
  if (!network) throw Error("{} is not an IP address or network", text.repr());
  return *network;
}

List addresses_within(const Value& addresses, const Value& networks) {
  List kept;
  for (const Value& address : jinja::items_of(addresses)) {
    for (const Value& network : jinja::items_of(networks)) {
      jinja::spend_step();
      if (required_network(network).contains(required_network(address).address)) kept.push_back(address);
    }
  }
  return kept;
}

Value filter_by_networks(Call& call) {
  const auto [values, networks] = call.bind({"values", "networks"});
  if (networks.is_none()) return values;
  if (!values.is_dict()) return addresses_within(values, networks);
  Dict by_interface = values.as_dict();
  for (auto& entry : by_interface) entry.value = addresses_within(entry.value, networks);
  return by_interface;
}

Value netmask(Call& call) {
  const std::string bits = call.only().str();
  const auto network = parse_int(bits).value_or(0) > 0 ? IpNetwork::parse("0.0.0.0/" + bits) : std::nullopt;
  return network ? network->netmask().str() : "";
}

Value mac_bytes(Call& call) {
  constexpr std::size_t digit_count = 12;
  const std::string written = jinja::string_of(call.only());
  const std::string digits = written.size() > digit_count ? replace_all(written, written.substr(2, 1), "") : written;
  if (digits.size() != digit_count || digits.find_first_not_of("0123456789abcdefABCDEF") != std::string::npos) {
    throw Error("'{}' is not a MAC address", written);
  }
  std::string bytes;
  for (std::size_t at = 0; at < digit_count; at += 2) bytes += static_cast<char>(*parse_int(digits.substr(at, 2), 16));
  return Value::bytes(std::move(bytes));
}

}  // namespace

void add_network_filters(jinja::NativeTable& filters) {
  filters.add({
      {"cidr_to_ipv4_netmask", netmask},
      {"filter_by_networks", filter_by_networks},
      {"ip_host", describe_networks<with_prefix>},
      {"ipaddr", keep_addresses<any_version>},
      {"ipv4", keep_addresses<4>},
      {"ipv6", keep_addresses<6>},
      {"ipwrap", bracket_addresses},
      {"is_ip", is_address<any_version>},
      {"is_ipv4", is_address<4>},
      {"is_ipv6", is_address<6>},
      {"mac_str_to_bytes", mac_bytes},
      {"network_hosts", describe_networks<hosts_of>},
      {"network_size", describe_networks<size_of>},
  });
}

}  // namespace brine::render
