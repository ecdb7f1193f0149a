// DNS records, through the program `dig`. Without it, `dnsutil` gets addresses from the machine's resolver.

#include "base/ip.h"
#include "base/regex.h"
#include "base/text.h"
#include "function/registry.h"
#include "modules/shared/resource.h"
#include "modules/shared/text_file.h"
#include "modules/shared/tool.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/sockets.h"

namespace brine::modules {
namespace {

struct DigArgs {
  std::string name;
  std::string nameserver;
  std::optional<bool> resolve;
  std::string record = "SPF";
};

Strings ask_dig(const DigArgs& args, const Strings& question) {
  Strings argv = {require_program("dig", "bind9-dnsutils (bind-utils on RedHat and SUSE)"), "+short"};
  extend(argv, question);
  if (!args.nameserver.empty()) argv.push_back("@" + args.nameserver);
  Strings lines = split_lines(ask_output(tool(argv)));
  // Even with +short, dig remarks on each server that did not answer.
  std::erase_if(lines, [](const std::string& line) { return line.starts_with(";;"); });
  return lines;
}

Strings records(const DigArgs& args, const std::string& type) {
  return ask_dig(args, {"-q", operand(args.name, "name"), "-t", type});
}

/// The aliases that lead to an address are printed too.
Strings addresses_of(const DigArgs& args, bool v6) {
  Strings lines = records(args, v6 ? "AAAA" : "A");
  std::erase_if(lines, [](const std::string& line) { return !IpAddress::parse(line); });
  return lines;
}

template <bool v6>
Value addresses(Context&, const DigArgs& args) {
  return addresses_of(args, v6);
}

template <bool v6>
Value resolved_addresses(Context&, const DigArgs& args) {
  if (!args.nameserver.empty() || os::which("dig")) return addresses_of(args, v6);
  Strings found;
  try {
    for (const IpAddress& address : os::resolve_host(args.name, v6)) {
      if (address.v6 == v6 && !contains(found, address.str())) found.push_back(address.str());
    }
  } catch (const Error&) {
    found.clear();
  }
  return found.empty() ? Value("Unable to resolve " + args.name) : Value(found);
}

Value texts(Context&, const DigArgs& args) { return records(args, "TXT"); }
Value pointers(Context&, const DigArgs& args) { return ask_dig(args, {"-x", operand(args.name, "address")}); }

Value canonical_name(Context&, const DigArgs& args) {
  const Strings lines = records(args, "CNAME");
  return lines.empty() ? "" : lines.front();
}

Value name_servers(Context&, const DigArgs& args) {
  const Strings names = records(args, "NS");
  if (!args.resolve.value_or(true)) return names;
  Strings found;
  for (const std::string& name : names) extend(found, addresses_of({name, args.nameserver}, false));
  return found;
}

Value mail_servers(Context&, const DigArgs& args) {
  List servers;
  for (const std::string& line : records(args, "MX")) {
    Strings server = split_words(line);
    if (server.size() != 2) continue;
    if (args.resolve.value_or(false)) {
      if (const Strings found = addresses_of({server[1], args.nameserver}, false); !found.empty()) server[1] = found[0];
    }
    servers.emplace_back(server);
  }
  return servers;
}

/// `visited` ends a circle of domains that include each other.
void add_senders(const DigArgs& args, Strings& visited, Strings& senders) {
  constexpr std::size_t most_domains = 50;
  if (contains(visited, args.name)) return;
  if (visited.size() == most_domains) throw Error("The SPF record of {} leads to too many others", visited.front());
  visited.push_back(args.name);
  Strings lines = records(args, args.record);
  if (lines.empty() && args.record == "SPF") lines = records(args, "TXT");
  const Regex term(R"([+~]?(ip[46]:|include:|redirect=)(.+))");
  for (const std::string& line : lines) {
    // A long record comes as several quoted pieces.
    const Strings words = split_words(strip(replace_all(line, "\" \"", ""), "\""));
    if (words.empty() || words.front() != "v=spf1") continue;
    for (const std::string& word : words) {
      const auto match = term.full_match(word);
      if (match && (*match)[1].starts_with("ip")) {
        senders.emplace_back((*match)[2]);
      } else if (match) {
        add_senders({std::string((*match)[2]), args.nameserver}, visited, senders);
      }
    }
  }
}

Value permitted_senders(Context&, const DigArgs& args) {
  Strings visited;
  Strings senders;
  add_senders(args, visited, senders);
  return senders;
}

Value is_address(Context&, const DigArgs& args) {
  const auto network = IpNetwork::parse(args.name);
  return network && network->prefix > 0;
}

struct HostsArgs {
  std::string path = "/etc/hosts";
  std::string text;
};

Value parse_hosts(Context&, const HostsArgs& args) {
  Dict names_by_address;
  for (const std::string& line : TextLines::parse(args.text.empty() ? os::read_file(args.path) : args.text).lines) {
    const Strings words = split_words(to_valid_utf8(line.substr(0, line.find('#'))));
    if (words.empty()) continue;
    if (!names_by_address.contains(words.front())) names_by_address.set(words.front(), List());
    List& names = names_by_address.at(words.front()).edit_list();
    names.insert(names.end(), words.begin() + 1, words.end());
  }
  return names_by_address;
}

struct SerialArgs {
  std::string zone;
  bool update = false;
};

Value serial(Context& context, const SerialArgs& args) {
  const std::string grain = args.zone.empty() ? "dnsserial" : "dnsserial_" + args.zone;
  const Value stored = context.grains()[grain];
  const std::string first_of_today = os::format_time(os::unix_time(), "%Y%m%d01");
  if (!args.update) return stored.truthy() ? stored : first_of_today;
  const std::string next =
      std::to_string(std::max(parse_int(stored.str()).value_or(0) + 1, *parse_int(first_of_today)));
  context.call("grains.setval", {{grain, next}});
  return next;
}

using Body = Value (*)(Context&, const DigArgs&);
constexpr std::string_view server_doc = "The server to ask; the machine's own without it.";

void declare_lookup(Module& module, std::string_view name, Body body, std::string_view doc) {
  module.function(name, body, doc)
      .required("host", &DigArgs::name, "What to look up.")
      .optional("nameserver", &DigArgs::nameserver, server_doc);
}

void declare_servers(Module& module, std::string_view name_servers_name, std::string_view mail_servers_name,
                     std::string_view senders_name) {
  module.function(name_servers_name, &name_servers, "List the name servers of a domain.")
      .required("domain", &DigArgs::name, "The domain.")
      .optional("resolve", &DigArgs::resolve, "False gives their names, and not their addresses.")
      .optional("nameserver", &DigArgs::nameserver, server_doc);
  module.function(mail_servers_name, &mail_servers, "List the mail servers of a domain, each after its priority.")
      .required("domain", &DigArgs::name, "The domain.")
      .optional("resolve", &DigArgs::resolve, "True gives their addresses, and not their names.")
      .optional("nameserver", &DigArgs::nameserver, server_doc);
  module.function(senders_name, &permitted_senders, "List the networks that may send a domain's mail.")
      .required("domain", &DigArgs::name, "The domain.")
      .optional("record", &DigArgs::record, "The type of record; TXT is tried when there is no SPF.")
      .optional("nameserver", &DigArgs::nameserver, server_doc);
}

}  // namespace

void declare_dig(Module& module) {
  declare_lookup(module, "dig.A", &addresses<false>, "Return the IPv4 addresses of a name.");
  declare_lookup(module, "dig.AAAA", &addresses<true>, "Return the IPv6 addresses of a name.");
  declare_lookup(module, "dig.CNAME", &canonical_name, "Return the name for which a name is an alias.");
  declare_lookup(module, "dig.TXT", &texts, "Return the text records of a name.");
  declare_lookup(module, "dig.PTR", &pointers, "Return the names of an address.");
  declare_servers(module, "dig.NS", "dig.MX", "dig.SPF");
  module.function("dig.check_ip", &is_address, "Say whether a text is an address or a network.")
      .required("addr", &DigArgs::name, "The text.")
      .self_contained();
}

void declare_dnsutil(Module& module) {
  declare_lookup(module, "dnsutil.A", &resolved_addresses<false>, "Return the IPv4 addresses of a name.");
  declare_lookup(module, "dnsutil.AAAA", &resolved_addresses<true>, "Return the IPv6 addresses of a name.");
  declare_servers(module, "dnsutil.NS", "dnsutil.MX", "dnsutil.SPF");
  module.function("dnsutil.check_ip", &is_address, "Say whether a text is an address or a network.")
      .required("ip_addr", &DigArgs::name, "The text.")
      .self_contained();
  module.function("dnsutil.parse_hosts", &parse_hosts, "Return the names of each address in a hosts file.")
      .optional("hostsfile", &HostsArgs::path, "The file.")
      .optional("hosts", &HostsArgs::text, "Its text, in place of the file.");
  module.function("dnsutil.serial", &serial, "Return the serial number of a zone, which is kept in a grain.")
      .optional("zone", &SerialArgs::zone, "The zone.")
      .optional("update", &SerialArgs::update, "Raise it first.");
}

}  // namespace brine::modules
