#include "modules/interfaces/definition.h"

#include <algorithm>
#include <utility>

#include "base/data.h"
#include "base/error.h"
#include "base/ip.h"
#include "base/regex.h"
#include "base/text.h"
#include "modules/shared/tool.h"

namespace brine::modules {
namespace {

constexpr std::string_view offloads = "rx tx sg tso ufo gso gro lro";

void require_type(const InterfaceSettings& settings, std::string_view types) {
  if (!contains(split_words(types), settings.type))
    throw Error("The type {} is not supported for an interface here; these are: {}", settings.type, types);
}

/// A slip here cuts the machine off, so it is caught before any file changes.
const std::string& checked_address(const std::string& text) {
  if (!text.empty() && !IpAddress::parse(split(text, "/").front())) throw Error("'{}' is no IP address", text);
  return text;
}

/// One `iface` stanza. A setting without ipv4 or ipv6 before its name is for both families, but for the method, the
/// address and the gateway, which are then IPv4's.
class Stanza {
 public:
  Stanza(InterfaceSettings& settings, bool is_ipv6) : settings_(settings), is_ipv6_(is_ipv6) {}

  Strings lines() {
    const std::string method = settings_.type == "slave" && !is_ipv6_ ? "manual" : settings_.text(own("proto"));
    if (method.empty() || settings_.choice(is_ipv6_ ? "enable_ipv6" : "enable_ipv4", "on", "off") == "off") return {};
    const std::string methods = is_ipv6_ ? "auto loopback static manual dhcp v4tunnel 6to4"
                                         : "loopback static manual dhcp bootp tunnel ppp wvdial ipv4ll";
    if (!contains(split_words(methods), method)) throw Error("proto cannot be {}; these are: {}", method, methods);
    lines_ = {fmt::format("iface {} {} {}", settings_.name, is_ipv6_ ? "inet6" : "inet", method)};
    add_addresses(method);
    add_options();
    if (settings_.type == "bridge") {
      add_bridge();
    } else {
      add_link_options();
    }
    return lines_;
  }

 private:
  /// The key under which this family has a setting of its own.
  std::string own(const std::string& key) const {
    return is_ipv6_ ? "ipv6" + key : settings_.has("ipv4" + key) ? "ipv4" + key : key;
  }
  std::string shared(const std::string& key) const { return settings_.has(own(key)) ? own(key) : key; }

  void add(std::string_view option, const std::string& value) {
    if (!value.empty()) lines_.push_back(fmt::format("    {} {}", option, single_line(value, option)));
  }

  void add_addresses(const std::string& method) {
    for (const char* key : {"hwaddr", "hwaddress"}) add("hwaddress", settings_.text(shared(key)));
    if (settings_.type == "vlan") add("vlan-raw-device", Regex(R"(\.\d*)").replace(settings_.name, ""));
    const std::size_t without_addresses = lines_.size();
    for (const char* key : {"ipaddr", "addr", "address", "ipaddrs", "addrs", "addresses"}) {
      for (const std::string& address : split_words(settings_.text(own(key)))) add("address", checked_address(address));
    }
    if (method == "static" && lines_.size() == without_addresses) throw Error("A static interface needs an address");
    const std::string netmask = settings_.text(shared("netmask"));
    if (!is_ipv6_ || parse_int(netmask)) add("netmask", netmask);
    add("gateway", checked_address(settings_.text(own("gateway"))));
  }

  void add_options() {
    const std::string_view of_family = is_ipv6_ ? "autoconf privext dhcp accept_ra media"
                                                : "broadcast metric pointopoint hostname leasehours leasetime vendor "
                                                  "client bootfile server dstaddr provider unit options";
    for (const std::string& key : split_words(fmt::format("{} scope endpoint local ttl mtu", of_family)))
      add(key, settings_.text(shared(key)));
    if (settings_.type == "slave") add("bond-master", settings_.required("master"));
    for (const char* key : {"dns", "dns-nameservers"}) add("dns-nameservers", settings_.text(shared(key)));
    for (const char* key : {"search", "dns-search"}) add("dns-search", settings_.text(shared(key)));
    for (const std::string& moment : split_words("up down pre-up post-up pre-down post-down")) {
      for (const std::string& command : to_strings(settings_.value(replace_all(moment, "-", "_") + "_cmds")))
        add(moment, command);
    }
  }

  void add_link_options() {
    add("ethernet-autoneg", settings_.choice("autoneg", "on", "off"));
    add("link-duplex", settings_.text("duplex"));
    add("link-speed", settings_.text("speed"));
    for (const std::string& key : split_words(offloads)) add("offload-" + key, settings_.choice(key, "on", "off"));
    if (settings_.type != "bond") return;
    Dict options = settings_.bonding_options();
    if (options.contains("miimon") && !options.contains("downdelay")) options.set("downdelay", "200");  // as in Salt
    for (const auto& [key, value] : options) add("bond-" + key.str(), value.str());
    add("bond-slaves", settings_.required("slaves"));
  }

  void add_bridge() {
    add("bridge_ports", settings_.required("ports"));
    add("bridge_stp", settings_.choice("stp", "on", "off"));
    for (const std::string& key :
         split_words("ageing bridgeprio fd gcint hello hw maxage maxwait pathcost portprio waitport"))
      add("bridge_" + key, settings_.text(key));
  }

  InterfaceSettings& settings_;
  bool is_ipv6_;
  Strings lines_;
};

/// The variables of an ifcfg file, which a shell reads.
class Ifcfg {
 public:
  explicit Ifcfg(InterfaceSettings& settings) : settings_(settings) {}

  void add(std::string_view variable, const std::string& value) {
    static const Regex special(R"([\\"$`])");
    if (!value.empty()) lines.push_back(fmt::format("{}=\"{}\"", variable, special.replace(value, R"(\\\g<0>)")));
  }

  /// Settings whose variable is their name in capitals.
  void add_texts(std::string_view keys) {
    for (const std::string& key : split_words(keys)) add(to_upper(key), settings_.text(key));
  }

  void add_choices(std::string_view keys, const char* fallback = "") {
    for (const std::string& key : split_words(keys))
      add(to_upper(key), settings_.has(key) ? settings_.choice(key, "yes", "no") : fallback);
  }

  void add_addresses() {
    if (settings_.has("prefix") && settings_.has("netmask")) throw Error("Cannot use prefix and netmask together");
    for (const char* key : {"ipaddr", "netmask", "gateway"}) add(to_upper(key), checked_address(settings_.text(key)));
    add_texts("prefix ipaddr_start ipaddr_end clonenum_start srcaddr");
    int number = 0;
    for (const std::string& address : split_words(settings_.text("ipaddrs"))) {
      if (!contains(checked_address(address), "/")) throw Error("{} in ipaddrs needs its prefix, as in /24", address);
      add(fmt::format("IPADDR{}", ++number), split(address, "/").front());
      add(fmt::format("PREFIX{}", number), split(address, "/").back());
    }
    if (settings_.choice("enable_ipv6", "yes", "no") != "yes") return;
    add("IPV6INIT", "yes");
    add("IPV6ADDR", checked_address(settings_.text("ipv6addr")));
    add("IPV6_DEFAULTGW", settings_.text("ipv6gateway"));
    add("IPV6ADDR_SECONDARIES", settings_.text("ipv6addrs"));
    add_choices("ipv6_autoconf dhcpv6c ipv6_peerdns ipv6_defroute ipv6_peerroutes");
  }

  void add_link_options() {
    Strings options;
    for (const std::string& key : split_words(fmt::format("autoneg duplex speed advertise {}", offloads))) {
      const bool is_text = key == "duplex" || key == "speed" || key == "advertise";
      if (settings_.has(key))
        extend(options, {key, is_text ? settings_.text(key) : settings_.choice(key, "on", "off")});
    }
    add("ETHTOOL_OPTS", join(options, " "));
    if (settings_.type != "bond") return;
    options.clear();
    for (const auto& [key, value] : settings_.bonding_options())
      options.push_back(fmt::format("{}={}", key, replace_all(value.str(), " ", ",")));
    add("BONDING_OPTS", join(options, " "));
    settings_.value("slaves");  // each names its master in a file of its own
  }

  Strings lines;

 private:
  InterfaceSettings& settings_;
};

bool starts_stanza(const std::string& word) {
  return word.starts_with("allow-") || contains(Strings{"iface", "mapping", "auto", "rename", "source",
                                                        "source-directory", "no-auto-down", "no-scripts"},
                                                word);
}

}  // namespace

InterfaceSettings::InterfaceSettings(std::string interface, std::string kind, bool is_enabled, Dict settings)
    : name(std::move(interface)), type(std::move(kind)), enabled(is_enabled), settings_(std::move(settings)) {
  if (!Regex(R"(\w[\w.:@-]*)").full_match(name)) throw Error("'{}' cannot be the name of an interface", name);
}

Value InterfaceSettings::value(std::string_view key) {
  read_.emplace_back(key);
  return settings_.get(key);
}

std::string InterfaceSettings::text(std::string_view key) {
  const Value given = value(key);
  return single_line(given.is_bool() ? std::to_string(given.as_int()) : join(to_strings(given), " "), key);
}

std::string InterfaceSettings::choice(std::string_view key, const char* on, const char* off) {
  const std::string word = to_lower(text(key));
  if (word.empty()) return "";
  if (!contains(split_words("1 on yes true 0 off no false"), word))
    throw Error("{} of {} must be yes or no, not {}", key, name, word);
  return contains(split_words("1 on yes true"), word) ? on : off;
}

std::string InterfaceSettings::required(std::string_view key) {
  if (text(key).empty()) throw Error("{} is a required setting for {} interfaces", key, type);
  return text(key);
}

Strings InterfaceSettings::unread() const {
  Strings keys = settings_.key_names();
  std::erase_if(keys, [&](const std::string& key) { return contains(read_, key) || !has(key); });
  return keys;
}

Dict InterfaceSettings::bonding_options() {
  const Strings modes = split_words("balance-rr active-backup balance-xor broadcast 802.3ad balance-tlb balance-alb");
  std::string mode = required("mode");
  if (contains(modes, mode)) mode = std::to_string(std::find(modes.begin(), modes.end(), mode) - modes.begin());
  if (!Regex("[0-6]").full_match(mode)) throw Error("mode cannot be {}; these are: {}", mode, join(modes, " "));
  Dict options{{"mode", mode}};
  // Without either, a bond never notices that a link is down.
  if (!has("arp_ip_target")) options.set("miimon", "100");
  for (const std::string& key : split_words(
           "miimon downdelay updelay lacp_rate ad_select primary arp_interval arp_ip_target xmit_hash_policy")) {
    if (has(key)) options.set(key, text(key));
  }
  if (const std::string rate = text("lacp_rate"); rate == "fast" || rate == "slow")
    options.set("lacp_rate", rate == "fast" ? "1" : "0");
  if (has("hashing-algorithm")) options.set("xmit_hash_policy", text("hashing-algorithm"));
  if (has("use_carrier")) options.set("use_carrier", choice("use_carrier", "1", "0"));
  return options;
}

Strings ifupdown_stanzas(InterfaceSettings& settings) {
  require_type(settings, "eth bond bridge slave vlan");
  Strings stanzas = Stanza(settings, false).lines();
  extend(stanzas, Stanza(settings, true).lines());
  if (stanzas.empty()) throw Error("The interface {} needs a proto or an ipv6proto", settings.name);
  if (settings.value("hotplug").truthy()) stanzas.insert(stanzas.begin(), "allow-hotplug " + settings.name);
  if (settings.enabled) stanzas.insert(stanzas.begin(), "auto " + settings.name);
  return stanzas;
}

Strings take_ifupdown_stanzas(Strings& lines, const std::string& name, std::size_t& place) {
  Strings taken;
  Strings kept;
  bool is_inside = false;
  bool has_place = false;
  for (const std::string& line : lines) {
    Strings words = split_words(line);
    const std::string first = words.empty() ? "#" : words.front();
    if (starts_stanza(first)) is_inside = first == "iface" && words.size() > 1 && words[1] == name;
    if (is_inside && !first.starts_with('#')) {
      if (!std::exchange(has_place, true)) place = kept.size();
      taken.push_back(line);
    } else if ((first == "auto" || first == "allow-auto" || first == "allow-hotplug") && std::erase(words, name) > 0) {
      taken.push_back(first + " " + name);
      if (words.size() > 1) kept.push_back(join(words, " "));
    } else {
      kept.push_back(line);
    }
  }
  lines = std::move(kept);
  return taken;
}

Strings ifcfg_lines(InterfaceSettings& settings, const std::string& hardware_address) {
  require_type(settings, "eth bond bridge slave vlan alias ib");
  const std::string& type = settings.type;
  Ifcfg file(settings);
  file.add("DEVICE", settings.name);
  file.add("NAME", settings.text("nickname"));
  if (settings.has("hwaddr") && settings.has("macaddr")) throw Error("Cannot pass both hwaddr and macaddr");
  const std::string given = settings.text("hwaddr");
  const bool is_card = type == "eth" || type == "ib";
  file.add("HWADDR", given == "none"                       ? ""
                     : !given.empty() && given != "auto"   ? given
                     : is_card && !settings.has("macaddr") ? hardware_address
                                                           : "");
  file.add_texts("macaddr uuid");
  file.add_choices("userctl", "no");
  file.add("MASTER", type == "slave" ? settings.required("master") : settings.text("master"));
  file.add_choices("slave", type == "slave" ? "yes" : "");
  file.add_choices("vlan", type == "vlan" ? "yes" : "");
  file.add_choices("reorder_hdr");
  file.add("VID", settings.text("vlan_id"));
  file.add("PHYSDEV", settings.text("phys_dev"));
  const Dict titles{
      {"eth", "Ethernet"}, {"bond", "Bond"}, {"bridge", "Bridge"}, {"vlan", "Vlan"}, {"ib", "InfiniBand"}};
  if (titles.contains(type) &&
      (type != "vlan" || settings.has("vlan_id") || settings.has("phys_dev") || settings.has("reorder_hdr")))
    file.add("TYPE", titles.get(type).str());
  const std::string method = settings.text("proto");
  if (!contains(Strings{"", "none", "bootp", "dhcp"}, method))
    throw Error("proto cannot be {}; these are: none bootp dhcp", method);
  file.add("BOOTPROTO", type == "slave" ? "none" : method);
  file.add("ONBOOT", settings.enabled ? "yes" : "no");
  file.add_choices("onparent ipv4_failure_fatal");
  file.add_addresses();
  file.add_choices("peerdns", settings.has("dns") ? "yes" : "");
  file.add_choices("arpcheck peerroutes peerntp defroute stp");
  file.add_texts("bridge delay mtu zone domain");
  file.add_link_options();
  file.add_choices("nm_controlled", "no");
  int number = 0;
  for (const std::string& server : split_words(settings.text("dns"))) file.add(fmt::format("DNS{}", ++number), server);
  return file.lines;
}

}  // namespace brine::modules
