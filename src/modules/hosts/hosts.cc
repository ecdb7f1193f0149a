#include <algorithm>

#include "base/data.h"
#include "base/ip.h"
#include "base/text.h"
#include "function/plan.h"
#include "function/registry.h"
#include "modules/shared/text_file.h"
#include "modules/shared/tool.h"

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

class HostsFile {
 public:
  explicit HostsFile(const Context& context) : path_(context.config().text("hosts.file")) {
    if (path_.empty()) path_ = "/etc/hosts";
    file_ = TextLines::read(path_);
    for (const std::string& line : file_.lines) {
      const Strings parts = split(line, "#", 1);
      const Strings words = split_words(parts.front());
      if (words.size() < 2) {
        rows_.push_back({.comment = line});
      } else {
        rows_.push_back({words.front(),
                         {words.begin() + 1, words.end()},
                         std::string(parts.size() == 2 ? strip(parts.back()) : "")});
      }
    }
  }

  Strings addresses() const {
    Strings found;
    for (const Row& row : rows_) {
      if (!row.address.empty() && !contains(found, row.address)) found.push_back(row.address);
    }
    return found;
  }

  Strings names_of(const std::string& address) const {
    Strings found;
    for (const Row& row : rows_) {
      if (row.address == address) extend(found, row.names);
    }
    return found;
  }

  std::string comment_of(const std::string& address) const {
    for (const Row& row : rows_) {
      if (row.address == address) return row.comment;
    }
    return "";
  }

  void add(const std::string& address, const std::string& name) {
    if (split_words(name) != Strings{name} || contains(name, "#"))
      throw Error("{} is not a host name", Value(name).repr());
    if (!contains(names_of(address), name)) row_of(address).names.push_back(name);
  }

  void remove(const std::string& address, const std::string& name) {
    for (Row& row : rows_) {
      if (row.address == address) std::erase(row.names, name);
    }
  }

  void set(const std::string& address, const Strings& names) {
    for (const std::string& name : names_of(address)) remove(address, name);
    for (const std::string& name : names) add(address, name);
  }

  void set_comment(const std::string& address, const std::string& comment) {
    row_of(address).comment = single_line(comment, "comment");
  }

  void save() const {
    TextLines file = file_;
    file.lines.clear();
    for (const auto& [address, names, comment] : rows_) {
      if (address.empty()) file.lines.push_back(comment);
      if (!names.empty())
        file.lines.push_back(address + "\t\t" + join(names, " ") + (comment.empty() ? "" : "\t\t# " + comment));
    }
    rewrite_file(path_, file.text());
  }

 private:
  /// Without an address, `comment` is the whole line.
  struct Row {
    std::string address{};
    Strings names{};
    std::string comment{};
  };

  Row& row_of(const std::string& address) {
    for (Row& row : rows_) {
      if (row.address == address) return row;
    }
    if (!IpAddress::parse(address.substr(0, address.find('%')))) throw Error("Invalid IP Address: {}", address);
    return rows_.emplace_back(Row{address});
  }

  std::string path_;
  TextLines file_;
  std::vector<Row> rows_;
};

/// The lines of a state's comment, for a dry run and a real one.
struct Report {
  Strings would;
  Strings did;
  Dict changes;

  void say(const std::string& forecast, const std::string& fact) {
    would.push_back(forecast);
    did.push_back(fact);
  }

  Plan plan(const HostsFile& file, bool forecasts_changes) const {
    if (changes.empty()) return Plan::nothing(join(did, "\n"));
    return Plan::of(join(would, "\n"), join(did, "\n"),
                    {.changes = changes, .forecast = forecasts_changes ? changes : Dict{}, .apply = [file](Outcome&) {
                       file.save();
                     }});
  }
};

Plan present(Context& context, const A& args) {
  HostsFile file(context);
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
    if (args.comment.empty() || file.comment_of(address) == args.comment) continue;
    file.set_comment(address, args.comment);
    report.say(fmt::format("Comment for {} ({}) would be added", address, args.comment),
               fmt::format("Set comment for host {} ({})", address, args.comment));
    merge_into(report.changes, {{"comment_added", Dict{{address, Strings{args.comment}}}}});
  }
  Strings warnings;
  for (const std::string& address : file.addresses()) {
    if (contains(args.addresses, address) || !contains(file.names_of(address), args.name)) continue;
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
  Plan plan = report.plan(file, true);
  plan.warnings = warnings;
  return plan;
}

Plan absent(Context& context, const A& args) {
  HostsFile file(context);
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
  return report.plan(file, false);
}

Plan only(Context& context, const A& args) {
  HostsFile file(context);
  const std::string before = join(file.names_of(args.name), " ");
  file.set(args.name, split_words(join(args.names, " ")));
  const std::string after = join(file.names_of(args.name), " ");
  if (before == after) return Plan::nothing(fmt::format("IP address {} already set to \"{}\"", args.name, after));
  const std::string change = fmt::format("{} from \"{}\" to \"{}\"", args.name, before, after);
  return Report{{"Would change " + change},
                {"successfully changed " + change},
                {{args.name, Dict{{"old", before}, {"new", after}}}}}
      .plan(file, false);
}

Value list_hosts(Context& context, const NoArgs&) {
  const HostsFile file(context);
  Dict all;
  for (const std::string& address : file.addresses()) {
    Dict& entry = all.set(address, Dict{{"aliases", file.names_of(address)}}).edit_dict();
    if (!file.comment_of(address).empty()) entry.set("comment", file.comment_of(address));
  }
  return all;
}

Value get_ip(Context& context, const A& args) {
  const HostsFile file(context);
  for (const std::string& address : file.addresses()) {
    if (contains(file.names_of(address), args.name)) return address;
  }
  return "";
}

// In the functions below, `name` is the address.
Value get_alias(Context& context, const A& args) { return HostsFile(context).names_of(args.name); }

Value has_pair(Context& context, const A& args) {
  const Strings present = HostsFile(context).names_of(args.name);
  return std::all_of(args.names.begin(), args.names.end(),
                     [&](const std::string& name) { return contains(present, name); });
}

template <void (HostsFile::*edit)(const std::string&, const std::string&)>
Value edit_names(Context& context, const A& args) {
  HostsFile file(context);
  for (const std::string& name : args.names) (file.*edit)(args.name, name);
  file.save();
  return true;
}

Value set_host(Context& context, const A& args) {
  HostsFile file(context);
  file.set(args.name, split_words(join(args.names, " ")));
  if (!args.comment.empty()) file.set_comment(args.name, args.comment);
  file.save();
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
  on_pair("hosts.add_host", &edit_names<&HostsFile::add>, "Add a name to an address.",
          "salt '*' hosts.add_host 10.0.0.5 db1");
  on_pair("hosts.rm_host", &edit_names<&HostsFile::remove>, "Take a name from an address.",
          "salt '*' hosts.rm_host 10.0.0.5 db1");
  on_pair("hosts.set_host", &set_host, "Set all the names of an address.", "salt '*' hosts.set_host 10.0.0.5 db1")
      .optional("comment", &A::comment, "A comment at the end of the line.");
}

}  // namespace brine::modules
