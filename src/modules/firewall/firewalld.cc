#include "modules/firewall/firewalld.h"

#include "base/text.h"
#include "function/registry.h"
#include "modules/shared/resource.h"
#include "modules/shared/tool.h"

namespace brine::modules {
namespace firewalld {
namespace {

constexpr int not_running = 252;
constexpr int no_message_bus = 36;

os::Command command_of(const Strings& options) {
  os::Command command = tool({require_program("firewall-cmd", "firewalld")});
  extend(command.argv, options);
  return command;
}

std::string output_of(const os::CommandResult& result) {
  if (result.status == not_running || result.status == no_message_bus)
    throw Unavailable("firewalld is not running: start its service");
  if (result.status != 0) throw Error("firewall-cmd failed: {}", complaint_of(result));
  return std::string(rstrip(result.out));
}

struct FunctionArgs {
  std::string zone;
  std::string service;
  std::string item;
  std::string destination;
  std::string protocol = "tcp";
  std::string address;
  bool permanent = true;
  bool restart = true;
  bool force_masquerade = false;
};

using A = FunctionArgs;

/// An option of firewall-cmd, as an argument of a template.
template <std::size_t Size>
struct Option {
  constexpr Option(const char (&spelled)[Size]) {
    for (std::size_t at = 0; at < Size; ++at) text[at] = spelled[at];
  }

  char text[Size] = {};
};

Strings options_of(const A& args, const std::string& option) {
  Strings options{option.ends_with('=') ? option + args.item : option};
  if (args.permanent) options.emplace_back("--permanent");
  if (!args.zone.empty()) options.push_back("--zone=" + args.zone);
  if (!args.service.empty()) options.push_back("--service=" + args.service);
  return options;
}

template <Option option>
Value text(Context&, const NoArgs&) {
  return read({option.text});
}

template <Option option>
Value words(Context&, const A& args) {
  return split_words(read(options_of(args, option.text)));
}

template <Option option>
Value zones(Context&, const A& args) {
  return parse_zones(read(options_of(args, option.text)));
}

template <Option option>
Value act(Context& context, const NoArgs&) {
  return change(context, {option.text});
}

Value get_masquerade(Context&, const A& args) {
  return parse_zones(read(options_of(args, "--list-all"))).begin()->value["masquerade"] == Value(List{"yes"});
}

Value edit_with(Context& context, const A& args, const char* option) {
  if (args.force_masquerade && !get_masquerade(context, args).truthy())
    change(context, options_of(args, "--add-masquerade"));
  return change(context, options_of(args, option));
}

template <Option option>
Value edit(Context& context, const A& args) {
  return edit_with(context, args, option.text);
}

template <Option option>
Value edit_forward(Context& context, const A& given) {
  A args = given;
  args.item = forward_text(given.item, given.destination, given.protocol, given.address);
  return edit_with(context, args, option.text);
}

template <Option option>
Value define(Context& context, const A& args) {
  const Value said = edit_with(context, args, option.text);
  return args.restart ? change(context, {"--reload"}) : said;
}

Value set_default_zone(Context& context, const A& args) { return change(context, {"--set-default-zone=" + args.zone}); }
Value get_rich_rules(Context&, const A& args) { return split_lines(read(options_of(args, "--list-rich-rules"))); }

Value list_forwards(Context&, const A& args) {
  List forwards;
  for (const std::string& line : split_words(read(options_of(args, "--list-forward-ports"))))
    forwards.emplace_back(forward_fields(line));
  return forwards;
}

using D = Declaration<A>;

D lasting(D declaration) {
  return declaration.optional("permanent", &A::permanent, "The saved configuration, rather than the one in force.");
}
D of_zone(D declaration) { return declaration.required("zone", &A::zone, "The zone."); }
D of_any_zone(D declaration) {
  return lasting(declaration.optional("zone", &A::zone, "The zone. Default: the default one."));
}
D of_service(D declaration) { return declaration.required("service", &A::service, "The service."); }
D with_item(D declaration, std::string_view name) {
  return lasting(of_zone(declaration).required(name, &A::item, "As firewall-cmd takes it."));
}
D with_masquerade(D declaration) {
  return declaration.optional("force_masquerade", &A::force_masquerade, "Turn masquerading on too.");
}
D with_restart(D declaration, std::string_view name) {
  return declaration.required(name, &A::item, "Its name.").optional("restart", &A::restart, "Then reload.");
}

D with_forward(D declaration) {
  return lasting(of_zone(declaration)
                     .required("src", &A::item, "The port that is reached.")
                     .required("dest", &A::destination, "The port that it leads to.")
                     .optional("proto", &A::protocol, "The protocol.")
                     .optional("dstaddr", &A::address, "The address that it leads to."));
}

}  // namespace

std::string read(const Strings& options) { return output_of(os::run(command_of(options))); }
std::string change(Context& context, const Strings& options) {
  return output_of(attempt_change(context, command_of(options)));
}

Dict parse_zones(const std::string& listing) {
  Dict zones;
  std::string zone;
  std::string field;
  for (const std::string& line : split_lines(listing)) {
    if (strip(line).empty()) continue;
    if (line.starts_with('\t')) {
      zones.at(zone).edit_dict().at(field).edit_list().emplace_back(strip(line));
    } else if (const Strings parts = split(line, ":", 1); line.starts_with(' ') && parts.size() == 2) {
      zones.at(zone).edit_dict().set(field = strip(parts[0]), List{strip(parts[1])});
    } else {
      zones.set(zone = rstrip(line), Dict());
    }
  }
  if (zones.empty()) throw Error("firewall-cmd listed no zone");
  return zones;
}

std::string forward_text(const std::string& source, const std::string& destination, const std::string& protocol,
                         const std::string& address) {
  return fmt::format("port={}:proto={}:toport={}:toaddr={}", source, protocol, destination, address);
}

Dict forward_fields(const std::string& text) {
  Strings values = split(text, ":", 3);
  values.resize(4);
  for (std::string& value : values) value = split(value, "=").back();
  return {{"Source port", values[0]},
          {"Protocol", values[1]},
          {"Destination port", values[2]},
          {"Destination address", values[3]}};
}

}  // namespace firewalld

void declare_firewalld_functions(Module& module) {
  using namespace firewalld;
  constexpr std::string_view port_doc = "Such as 80/tcp.";
  module.function("firewalld.version", &text<"--version">, "Return the version of firewalld.");
  module.function("firewalld.reload_rules", &act<"--reload">, "Put the saved configuration in force.");
  module.function("firewalld.make_permanent", &act<"--runtime-to-permanent">,
                  "Save the configuration that is in force.");
  module.function("firewalld.default_zone", &text<"--get-default-zone">, "Return the default zone.");
  of_zone(module.function("firewalld.set_default_zone", &set_default_zone, "Choose the default zone."));
  lasting(module.function("firewalld.list_zones", &zones<"--list-all-zones">, "Describe all zones."));
  of_any_zone(module.function("firewalld.list_all", &zones<"--list-all">, "Describe a zone."))
      .example("salt '*' firewalld.list_all public");
  lasting(module.function("firewalld.get_zones", &words<"--get-zones">, "Return the names of the zones."));
  lasting(module.function("firewalld.get_services", &words<"--get-services">, "Return the names of the services."));
  lasting(module.function("firewalld.get_icmp_types", &words<"--get-icmptypes">, "Return the ICMP types."));
  with_restart(module.function("firewalld.new_zone", &define<"--new-zone=">, "Create a zone."), "zone");
  with_restart(module.function("firewalld.delete_zone", &define<"--delete-zone=">, "Remove a zone."), "zone");
  with_restart(module.function("firewalld.new_service", &define<"--new-service=">, "Define a service."), "name");
  with_restart(
      module.function("firewalld.delete_service", &define<"--delete-service=">, "Remove the definition of a service."),
      "name");

  of_service(module.function("firewalld.get_service_ports", &words<"--get-ports">, "Return the ports of a service."));
  of_service(module.function("firewalld.add_service_port", &edit<"--add-port=">, "Add a port to a service."))
      .required("port", &A::item, port_doc);
  of_service(module.function("firewalld.remove_service_port", &edit<"--remove-port=">, "Take a port from a service."))
      .required("port", &A::item, port_doc);
  of_service(module.function("firewalld.get_service_protocols", &words<"--get-protocols">,
                             "Return the protocols of a service."));
  of_service(
      module.function("firewalld.add_service_protocol", &edit<"--add-protocol=">, "Add a protocol to a service."))
      .required("protocol", &A::item, "Its name.");
  of_service(module.function("firewalld.remove_service_protocol", &edit<"--remove-protocol=">,
                             "Take a protocol from a service."))
      .required("protocol", &A::item, "Its name.");

  of_any_zone(
      module.function("firewalld.list_services", &words<"--list-services">, "Return the services that a zone allows."));
  of_any_zone(module.function("firewalld.add_service", &edit<"--add-service=">, "Allow a service.")
                  .required("service", &A::item, "Its name."));
  of_any_zone(module.function("firewalld.remove_service", &edit<"--remove-service=">, "No longer allow a service.")
                  .required("service", &A::item, "Its name."));
  of_any_zone(module.function("firewalld.get_masquerade", &get_masquerade, "Return whether a zone masquerades."));
  of_any_zone(module.function("firewalld.add_masquerade", &edit<"--add-masquerade">, "Turn masquerading on."));
  of_any_zone(module.function("firewalld.remove_masquerade", &edit<"--remove-masquerade">, "Turn masquerading off."));
  lasting(of_zone(module.function("firewalld.list_ports", &words<"--list-ports">, "Return the open ports.")));
  with_masquerade(with_item(module.function("firewalld.add_port", &edit<"--add-port=">, "Open a port."), "port"));
  with_item(module.function("firewalld.remove_port", &edit<"--remove-port=">, "Close a port."), "port");
  lasting(of_zone(module.function("firewalld.list_port_fwd", &list_forwards, "Return the forwarded ports.")));
  with_masquerade(
      with_forward(module.function("firewalld.add_port_fwd", &edit_forward<"--add-forward-port=">, "Forward a port.")));
  with_forward(module.function("firewalld.remove_port_fwd", &edit_forward<"--remove-forward-port=">,
                               "No longer forward a port."));
  lasting(of_zone(module.function("firewalld.list_icmp_block", &words<"--list-icmp-blocks">,
                                  "Return the ICMP types that are blocked.")));
  with_item(module.function("firewalld.block_icmp", &edit<"--add-icmp-block=">, "Block an ICMP type."), "icmp");
  with_item(module.function("firewalld.allow_icmp", &edit<"--remove-icmp-block=">, "Allow an ICMP type."), "icmp");
  lasting(of_zone(
      module.function("firewalld.get_interfaces", &words<"--list-interfaces">, "Return the interfaces of a zone.")));
  with_item(module.function("firewalld.add_interface", &edit<"--add-interface=">, "Bind an interface to a zone."),
            "interface");
  with_item(
      module.function("firewalld.remove_interface", &edit<"--remove-interface=">, "Take an interface from a zone."),
      "interface");
  lasting(of_zone(module.function("firewalld.get_sources", &words<"--list-sources">, "Return the sources of a zone.")));
  with_item(module.function("firewalld.add_source", &edit<"--add-source=">, "Bind a source to a zone."), "source");
  with_item(module.function("firewalld.remove_source", &edit<"--remove-source=">, "Take a source from a zone."),
            "source");
  lasting(of_zone(module.function("firewalld.get_rich_rules", &get_rich_rules, "Return the rich rules of a zone.")));
  with_item(module.function("firewalld.add_rich_rule", &edit<"--add-rich-rule=">, "Add a rich rule."), "rule");
  with_item(module.function("firewalld.remove_rich_rule", &edit<"--remove-rich-rule=">, "Remove a rich rule."), "rule");
}

}  // namespace brine::modules
