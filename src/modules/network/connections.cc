// Sockets, routes and neighbours, from the kernel's own tables, and whether other machines answer.

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>

#include "base/ip.h"
#include "base/text.h"
#include "function/registry.h"
#include "modules/shared/resource.h"
#include "modules/shared/tool.h"
#include "modules/status/procfs.h"
#include "os/files.h"
#include "os/sockets.h"

namespace brine::modules {
namespace {

struct ConnectionArgs {
  std::string host;
  std::int64_t port = 0;
  std::string protocol = "tcp";
  std::string family;
  double timeout = 5;
  Value ping_timeout = false;
  bool as_boolean = false;
};

using A = ConnectionArgs;

std::int64_t hex_number(std::string_view digits) { return parse_int(digits, 16).value_or(0); }

/// Most tables print an address as words of 32 bits, each as the processor reads it. `in_words` is false for bytes.
IpAddress address_from_hex(std::string_view digits, bool in_words = true) {
  IpAddress address{.v6 = digits.size() > 8};
  for (std::size_t byte = 0; byte < digits.size() / 2; ++byte) {
    const bool is_swapped = in_words && std::endian::native == std::endian::little;
    address.bytes.at(is_swapped ? byte ^ 3U : byte) = hex_number(digits.substr(2 * byte, 2));
  }
  return address;
}

std::vector<Strings> rows_under_heading(const std::string& path) {
  std::vector<Strings> rows = read_table(path);
  if (!rows.empty()) rows.erase(rows.begin());
  return rows;
}

struct Endpoint {
  explicit Endpoint(const std::string& field)
      : address(address_from_hex(split(field, ":").front()).str()), port(hex_number(split(field, ":").back())) {}

  std::string str() const { return address + ":" + (port == 0 ? "*" : std::to_string(port)); }

  std::string address;
  std::int64_t port;
};

std::string tcp_state(const std::string& field) {
  const Strings names = split_words(
      "UNKNOWN ESTABLISHED SYN_SENT SYN_RECV FIN_WAIT1 FIN_WAIT2 TIME_WAIT CLOSE CLOSE_WAIT LAST_ACK LISTEN CLOSING");
  const auto number = static_cast<std::size_t>(hex_number(field));
  return names[number < names.size() ? number : 0];
}

/// "PID/NAME" by what a descriptor's link says, such as "socket:[1234]".
std::map<std::string, std::string> socket_holders() {
  std::map<std::string, std::string> holders;
  for (const Process& process : Process::all()) {
    for (const std::string& link : os::glob_paths(fmt::format("/proc/{}/fd/*", process.pid))) {
      try {
        holders.emplace(os::read_link(link), fmt::format("{}/{}", process.pid, process.name));
      } catch (const Error&) {
        continue;  // it was closed meanwhile
      }
    }
  }
  return holders;
}

Value netstat(Context&, const NoArgs&) {
  const auto holders = socket_holders();
  List sockets;
  for (const std::string protocol : {"tcp", "tcp6", "udp", "udp6"}) {
    for (const Strings& row : rows_under_heading("/proc/net/" + protocol)) {
      const Strings queues = split(row.at(4), ":");
      const auto holder = holders.find("socket:[" + row.at(9) + "]");
      Dict socket{{"proto", protocol},
                  {"recv-q", std::to_string(hex_number(queues.back()))},
                  {"send-q", std::to_string(hex_number(queues.front()))},
                  {"local-address", Endpoint(row[1]).str()},
                  {"remote-address", Endpoint(row[2]).str()},
                  {"user", row[7]},
                  {"inode", row[9]},
                  {"program", holder == holders.end() ? "-" : holder->second}};
      if (protocol.starts_with("tcp")) socket.set("state", tcp_state(row[3]));
      sockets.emplace_back(socket);
    }
  }
  return sockets;
}

Value active_tcp(Context&, const NoArgs&) {
  Dict connections;
  for (const char* table : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    for (const Strings& row : rows_under_heading(table)) {
      if (tcp_state(row.at(3)) != "ESTABLISHED") continue;
      const Endpoint local(row[1]);
      const Endpoint remote(row[2]);
      connections.set(connections.size(), Dict{{"local_addr", local.address},
                                               {"local_port", local.port},
                                               {"remote_addr", remote.address},
                                               {"remote_port", remote.port}});
    }
  }
  return connections;
}

Value routes(Context&, const A& args) {
  if (!args.family.empty() && args.family != "inet" && args.family != "inet6")
    throw Error("Invalid address family {}", args.family);
  List found;
  const auto add = [&](const char* family, std::string destination, const IpAddress& gateway, std::string netmask,
                       const std::string& flag_field, const std::string& interface) {
    enum : std::int64_t { up = 0x1, through_gateway = 0x2, to_host = 0x4, rejects = 0x200 };
    const std::int64_t flags = hex_number(flag_field);
    if ((flags & (up | rejects)) != up || (!args.family.empty() && args.family != family)) return;
    found.emplace_back(
        Dict{{"addr_family", family},
             {"destination", std::move(destination)},
             {"gateway", gateway.str()},
             {"netmask", std::move(netmask)},
             {"flags", fmt::format("U{}{}", flags & through_gateway ? "G" : "", flags & to_host ? "H" : "")},
             {"interface", interface}});
  };
  for (const Strings& row : rows_under_heading("/proc/net/route")) {
    add("inet", address_from_hex(row.at(1)).str(), address_from_hex(row.at(2)), address_from_hex(row.at(7)).str(),
        row.at(3), row[0]);
  }
  for (const Strings& row : read_table("/proc/net/ipv6_route")) {
    add("inet6", fmt::format("{}/{}", address_from_hex(row[0], false).str(), hex_number(row.at(1))),
        address_from_hex(row.at(4), false), "", row.at(8), row.at(9));
  }
  return found;
}

Value default_route(Context& context, const A& args) {
  Value found = routes(context, args);
  std::erase_if(found.edit_list(),
                [](const Value& route) { return route["netmask"] != "0.0.0.0" && route["destination"] != "::/0"; });
  return found;
}

std::string ask_ip(Strings words) {
  words.insert(words.begin(), require_program("ip", "iproute2"));
  return ask_output(tool(words));
}

/// None when `key` is not among the words.
Value word_after(const Strings& words, std::string_view key) {
  const auto found = std::ranges::find(words, key);
  return words.end() - found > 1 ? Value(found[1]) : Value();
}

Value route_to(Context&, const A& args) {
  const Strings words = split_words(ask_ip({"route", "get", operand(args.host, "address")}));
  return Dict{{"destination", args.host},
              {"gateway", word_after(words, "via")},
              {"interface", word_after(words, "dev")},
              {"source", word_after(words, "src")}};
}

template <bool v6>
Value neighbours(Context&, const NoArgs&) {
  Dict by_hardware_address;
  for (const std::string& line : split_lines(ask_ip({v6 ? "-6" : "-4", "neighbour", "show"}))) {
    const Strings words = split_words(line);
    if (const Value hardware = word_after(words, "lladdr"); !hardware.is_none())
      by_hardware_address.set(hardware, words.front());
  }
  return by_hardware_address;
}

Value try_connecting(Context&, const A& args) {
  const auto verdict = [](bool result, std::string comment) { return Dict{{"result", result}, {"comment", comment}}; };
  if (args.host.empty() || args.port == 0)
    return verdict(false, fmt::format("Required argument, {}, is missing.", args.host.empty() ? "host" : "port"));
  if (args.port < 0 || args.port > UINT16_MAX) throw Error("{} is not a port", args.port);
  if (args.protocol != "tcp" && args.protocol != "udp") throw Error("'proto' is tcp or udp, not '{}'", args.protocol);
  const std::string port = fmt::format("on {} port {}", args.protocol, args.port);
  std::vector<IpAddress> addresses;
  try {
    addresses = os::resolve_host(args.host, args.family == "ipv6");
  } catch (const Error&) {
    addresses.clear();
  }
  if (addresses.empty() || (!args.family.empty() && addresses.front().v6 != (args.family == "ipv6")))
    return verdict(false, fmt::format("Unable to resolve host {} {}", args.host, port));
  const bool answers =
      os::answers_at(addresses.front(), static_cast<int>(args.port), args.protocol == "udp", args.timeout);
  return verdict(answers, fmt::format("{} to {} ({}) {}", answers ? "Successfully connected" : "Unable to connect",
                                      args.host, addresses.front().str(), port));
}

os::CommandResult run_on_host(Strings argv, const A& args) {
  argv.push_back(operand(args.host, "host"));
  os::Command command = tool(std::move(argv));
  command.merge_stderr = true;
  command.timeout_seconds = 120;
  return os::run(command);
}

Value ping(Context& context, const A& args) {
  Strings argv{require_program("ping", "iputils-ping"), "-c", "4"};
  if (args.ping_timeout.truthy()) extend(argv, {"-W", args.ping_timeout.str()});
  const os::CommandResult result = run_on_host(argv, args);
  if (args.as_boolean) return result.status == 0;
  if (result.status != 0) report_failure(context);
  return to_valid_utf8(rstrip(result.out));
}

Value dig(Context&, const A& args) {
  return to_valid_utf8(rstrip(run_on_host({require_program("dig", "dig")}, args).out));
}

/// A hop reads "2  gateway (10.0.0.1)  0.3 ms  0.2 ms *".
Value traceroute(Context&, const A& args) {
  List hops;
  for (const std::string& line : split_lines(run_on_host({require_program("traceroute", "traceroute")}, args).out)) {
    Strings words = split_words(to_valid_utf8(line));
    if (words.empty() || !parse_int(words.front())) continue;
    std::erase(words, "*");
    Dict hop{{"count", *parse_int(words.front())}, {"hostname", words.size() > 2 ? words[1] : "*"}};
    if (words.size() > 2) hop.set("ip", strip(words[2], "()"));
    for (std::size_t at = 1, probe = 0; at < words.size(); ++at) {
      if (words[at] == "ms") hop.set(fmt::format("ms{}", ++probe), parse_float(words[at - 1]).value_or(0));
    }
    hops.emplace_back(hop);
  }
  return hops;
}

}  // namespace

void declare_network_connections(Module& module) {
  constexpr std::string_view family_doc = "Only `inet` or `inet6`.";
  constexpr std::string_view host_doc = "A name or an address.";
  module.function("network.netstat", &netstat, "List the TCP and UDP sockets, and who holds each.");
  module.function("network.active_tcp", &active_tcp, "Return the TCP connections that are established.");
  module.function("network.routes", &routes, "List the routes.").optional("family", &A::family, family_doc);
  module.function("network.default_route", &default_route, "List the default routes.")
      .optional("family", &A::family, family_doc)
      .example("salt '*' network.default_route inet");
  module.function("network.get_route", &route_to, "Return the route that an address would take.")
      .required("ip", &A::host, "The address.");
  module.function("network.ip_neighs", &neighbours<false>, "Return the IPv4 neighbours, by hardware address.");
  module.function("network.ip_neighs6", &neighbours<true>, "Return the IPv6 neighbours, by hardware address.");
  module.function_alias("network.arp", "network.ip_neighs");
  module.function("network.connect", &try_connecting, "Say whether a port answers.")
      .required("host", &A::host, host_doc)
      .optional("port", &A::port, "The port.")
      .optional("proto", &A::protocol, "`tcp` or `udp`.")
      .optional("timeout", &A::timeout, "Seconds to wait.")
      .optional("family", &A::family, "Only `ipv4` or `ipv6`.")
      .example("salt '*' network.connect db1 5432");
  module.function("network.ping", &ping, "Ping a machine four times.")
      .required("host", &A::host, host_doc)
      .optional("timeout", &A::ping_timeout, "Seconds to wait for an answer.")
      .optional("return_boolean", &A::as_boolean, "Say only whether it answered.");
  module.function("network.traceroute", &traceroute, "List the hops to a machine.")
      .required("host", &A::host, host_doc);
  module.function("network.dig", &dig, "Return what dig says of a name.").required("host", &A::host, "The name.");
}

}  // namespace brine::modules
