#include <algorithm>

#include "base/data.h"
#include "base/text.h"
#include "function/plan.h"
#include "function/registry.h"
#include "modules/hosts/table.h"
#include "os/files.h"

namespace brine::modules {
namespace {

struct HostArgs {
  std::string name;
  Strings addresses;
  Strings names;
  std::string comment;
  bool clean = false;
};

using A = HostArgs;

std::string path_of(const Context& context) {
  const std::string path = context.config().text("hosts.file");
  return path.empty() ? "/etc/hosts" : path;
}

HostsTable read_hosts(const Context& context) {
  return HostsTable(os::read_file_if_exists(path_of(context)).value_or(""));
}

void save_hosts(const Context& context, const HostsTable& table) {
  if (table.text() != read_hosts(context).text()) rewrite_file(path_of(context), table.text());
}

/// The lines of a state's comment, for a dry run and a real one.
struct Report {
  Strings would;
  Strings did;
  Dict changes;

  void say(const std::string& forecast, const std::string& fact) {
    would.push_back(forecast);
    did.push_back(fact);
  }

  Plan plan(const Context& context, const HostsTable& file, bool forecasts_changes) const {
    if (changes.empty()) return Plan::nothing(join(did, "\n"));
    return Plan::of(join(would, "\n"), join(did, "\n"),
                    {.changes = changes,
                     .forecast = forecasts_changes ? changes : Dict{},
                     .apply = [&context, file](Outcome&) { save_hosts(context, file); }});
  }
};

Plan present(Context& context, const A& args) {
  HostsTable file = read_hosts(context);
  Report report;
  for (const std::string& address : args.addresses) {
    const std::string pair = fmt::format("{} ({})", args.name, address);
    if (contains(file.names_of(address), args.name)) {
      report.say("Host " + pair + " already present", "Host " + pair + " already present");
    } else {
      file.add(address, args.name);
      report.say("Host " + pair + " would be added", "Added host " + pair);
      merge_into(report.changes, {{"added", Dict{{address, Strings{args.name}}}}});
    }
    if (args.comment.empty() || file.comment_of(address) == strip(args.comment)) continue;
    file.set_comment(address, args.comment);
    report.say(fmt::format("Comment for {} ({}) would be added", address, args.comment),
               fmt::format("Set comment for host {} ({})", address, args.comment));
    merge_into(report.changes, {{"comment_added", Dict{{address, Strings{args.comment}}}}});
  }
  Strings warnings;
  for (const std::string& address : file.addresses_of(args.name)) {
    if (contains(args.addresses, address)) continue;
    if (!args.clean) {
      warnings.push_back(
          fmt::format("Host {0} present for IP address {1}. To get rid of this warning, either run this state with "
                      "'clean' set to True to remove {0} from {1}, or add {1} to the 'ip' argument.",
                      args.name, address));
      continue;
    }
    file.remove(address, args.name);
    report.say(fmt::format("Host {} ({}) would be removed", args.name, address),
               fmt::format("Removed host {} ({})", args.name, address));
    merge_into(report.changes, {{"removed", Dict{{address, Strings{args.name}}}}});
  }
  Plan plan = report.plan(context, file, true);
  plan.warnings = warnings;
  return plan;
}

Plan absent(Context& context, const A& args) {
  HostsTable file = read_hosts(context);
  Report report;
  for (const std::string& address : args.addresses) {
    const std::string pair = fmt::format("{} ({})", args.name, address);
    if (!contains(file.names_of(address), args.name)) {
      report.say("Host " + pair + " already absent", "Host " + pair + " already absent");
      continue;
    }
    file.remove(address, args.name);
    report.say("Host " + pair + " needs to be removed", "Removed host " + pair);
    report.changes.set("host", args.name);
  }
  return report.plan(context, file, false);
}

Plan only(Context& context, const A& args) {
  HostsTable file = read_hosts(context);
  const std::string before = join(file.names_of(args.name), " ");
  file.set(args.name, split_words(join(args.names, " ")));
  const std::string after = join(file.names_of(args.name), " ");
  if (before == after) return Plan::nothing(fmt::format("IP address {} already set to \"{}\"", args.name, after));
  const std::string change = fmt::format("{} from \"{}\" to \"{}\"", args.name, before, after);
  return Report{{"Would change " + change},
                {"successfully changed " + change},
                {{args.name, Dict{{"old", before}, {"new", after}}}}}
      .plan(context, file, false);
}

Value list_hosts(Context& context, const NoArgs&) { return read_hosts(context).by_address(); }

Value get_ip(Context& context, const A& args) {
  const Strings addresses = read_hosts(context).addresses_of(args.name);
  return addresses.empty() ? "" : addresses.front();
}

// In the functions below, `name` is the address.
Value get_alias(Context& context, const A& args) { return read_hosts(context).names_of(args.name); }

Value has_pair(Context& context, const A& args) {
  const Strings present = read_hosts(context).names_of(args.name);
  return std::all_of(args.names.begin(), args.names.end(),
                     [&](const std::string& name) { return contains(present, name); });
}

template <void (HostsTable::*edit)(const std::string&, const std::string&)>
Value edit_names(Context& context, const A& args) {
  HostsTable file = read_hosts(context);
  for (const std::string& name : args.names) (file.*edit)(args.name, name);
  save_hosts(context, file);
  return true;
}

Value set_host(Context& context, const A& args) {
  HostsTable file = read_hosts(context);
  file.set(args.name, split_words(join(args.names, " ")));
  if (!args.comment.empty()) file.set_comment(args.name, args.comment);
  save_hosts(context, file);
  return true;
}

}  // namespace

void declare_host(Module& module) {
  module.state("host.present", &present, "Give addresses a name in /etc/hosts.")
      .required("name", &A::name, "The host name.")
      .required("ip", &A::addresses, "An address, or a list.")
      .optional("comment", &A::comment, "A comment at the end of the line.")
      .optional("clean", &A::clean, "Take the name away from other addresses.")
      .example("db1:\n  host.present:\n    - ip: 10.0.0.5");
  module.state("host.absent", &absent, "Take a name away from addresses.")
      .required("name", &A::name, "The host name.")
      .required("ip", &A::addresses, "An address, or a list.")
      .example("db1:\n  host.absent:\n    - ip: 10.0.0.5");
  module.state("host.only", &only, "Set all the names of an address.")
      .required("name", &A::name, "The address.")
      .required("hostnames", &A::names, "Its names; none removes it.")
      .example("127.0.1.1:\n  host.only:\n    - hostnames: [web1.example.com, web1]");
}

void declare_hosts(Module& module) {
  const auto on_pair = [&](std::string_view name, auto body, std::string_view doc, std::string_view example) {
    return module.function(name, body, doc)
        .required("ip", &A::name, "The address.")
        .required("alias", &A::names, "The name.")
        .example(example);
  };
  module.function("hosts.list_hosts", &list_hosts, "Return /etc/hosts by address.")
      .example("salt '*' hosts.list_hosts");
  module.function("hosts.get_ip", &get_ip, "Return the address of a name.")
      .required("host", &A::name, "The name.")
      .example("salt '*' hosts.get_ip db1");
  module.function("hosts.get_alias", &get_alias, "List the names of an address.")
      .required("ip", &A::name, "The address.")
      .example("salt '*' hosts.get_alias 10.0.0.5");
  on_pair("hosts.has_pair", &has_pair, "Return whether an address has a name.", "salt '*' hosts.has_pair 10.0.0.5 db1");
  on_pair("hosts.add_host", &edit_names<&HostsTable::add>, "Add a name to an address.",
          "salt '*' hosts.add_host 10.0.0.5 db1");
  on_pair("hosts.rm_host", &edit_names<&HostsTable::remove>, "Take a name from an address.",
          "salt '*' hosts.rm_host 10.0.0.5 db1");
  on_pair("hosts.set_host", &set_host, "Set all the names of an address.", "salt '*' hosts.set_host 10.0.0.5 db1")
      .optional("comment", &A::comment, "A comment at the end of the line.");
}

}  // namespace brine::modules
