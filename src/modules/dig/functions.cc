// DNS records, through the program `dig`.

#include "base/ip.h"
#include "base/text.h"
#include "function/registry.h"
#include "modules/shared/tool.h"

namespace brine::modules {
namespace {

struct DigArgs {
  std::string name;
  std::string nameserver;
};

Strings records(const DigArgs& args, const std::string& type) {
  Strings argv = {"dig", "+short", "-q", operand(args.name, "the name"), "-t", type};
  if (!args.nameserver.empty()) argv.push_back("@" + args.nameserver);
  Strings lines = split_lines(ask_output(tool(argv)));
  // Even with +short, dig remarks on each server that did not answer.
  std::erase_if(lines, [](const std::string& line) { return line.starts_with(";;"); });
  return lines;
}

/// The aliases that lead to an address are printed too.
Value addresses(const DigArgs& args, const std::string& type) {
  Strings lines = records(args, type);
  std::erase_if(lines, [](const std::string& line) { return !IpAddress::parse(line); });
  return lines;
}

Value ipv4_addresses(Context&, const DigArgs& args) { return addresses(args, "A"); }
Value ipv6_addresses(Context&, const DigArgs& args) { return addresses(args, "AAAA"); }
Value texts(Context&, const DigArgs& args) { return records(args, "TXT"); }

Value canonical_name(Context&, const DigArgs& args) {
  const Strings lines = records(args, "CNAME");
  return lines.empty() ? "" : lines.front();
}

void declare(Module& module, std::string_view name, Value (*body)(Context&, const DigArgs&), std::string_view doc) {
  module.function(name, body, doc)
      .required("host", &DigArgs::name, "The name to look up.")
      .optional("nameserver", &DigArgs::nameserver, "The server to ask; the machine's own without it.");
}

}  // namespace

void declare_dig(Module& module) {
  declare(module, "dig.A", &ipv4_addresses, "Return the IPv4 addresses of a name.");
  declare(module, "dig.AAAA", &ipv6_addresses, "Return the IPv6 addresses of a name.");
  declare(module, "dig.CNAME", &canonical_name, "Return the name for which a name is an alias.");
  declare(module, "dig.TXT", &texts, "Return the text records of a name.");
}

}  // namespace brine::modules
