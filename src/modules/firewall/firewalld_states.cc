#include <algorithm>
#include <utility>

#include "base/data.h"
#include "base/text.h"
#include "function/registry.h"
#include "modules/firewall/firewalld.h"
#include "modules/shared/resource.h"
#include "modules/shared/tool.h"

namespace brine::modules {
namespace firewalld {
namespace {

struct StateArgs {
  std::string name;
  Strings icmp_blocks;
  Strings ports;
  Strings forwards;
  Strings services;
  Strings interfaces;
  Strings sources;
  Strings rich_rules;
  Strings protocols;
  bool prunes_icmp_blocks = false;
  bool prunes_ports = false;
  bool prunes_forwards = false;
  bool prunes_services = false;
  bool prunes_interfaces = false;
  bool prunes_sources = false;
  bool prunes_rich_rules = false;
  bool is_default = false;
  std::optional<bool> masquerade;
};

using A = StateArgs;

/// One of the lists of a zone or a service, as it should be.
struct Wanted {
  std::string kind;      // as in --add-KIND
  std::string reported;  // its key in `changes`
  Strings items;
  bool prunes = true;
};

struct PortRange {
  std::int64_t first;
  std::int64_t last;
  std::string protocol;
};

std::optional<PortRange> range_of(const std::string& port) {
  const Strings parts = split(port, "/");
  const auto first = parse_int(split(parts[0], "-").front());
  const auto last = parse_int(split(parts[0], "-").back());
  return first && last ? std::optional(PortRange{*first, *last, parts.back()}) : std::nullopt;
}

/// firewalld joins ranges that touch.
bool covers_ports(const Strings& ports, PortRange rest) {
  for (std::size_t round = 0; round < ports.size(); ++round) {
    for (const std::string& port : ports) {
      const auto range = range_of(port);
      if (range && range->protocol == rest.protocol && range->first <= rest.first)
        rest.first = std::max(rest.first, range->last + 1);
      if (rest.first > rest.last) return true;
    }
  }
  return false;
}

/// firewalld quotes the values of a rich rule, and has an order of its own for its parts.
Strings rich_words(const std::string& rule) {
  Strings words;
  std::string element;
  for (const std::string& word : shell_split(rule)) {
    const bool is_negation = to_lower(word) == "not";
    if (!contains(word, "=") && !is_negation) element = word;
    words.push_back(element + " " + (is_negation ? "not" : word.starts_with("address=") ? to_lower(word) : word));
  }
  return sorted(words);
}

bool covers(const std::string& kind, const Strings& items, const std::string& item) {
  if (contains(items, item)) return true;
  if (kind == "port" && range_of(item)) return covers_ports(items, *range_of(item));
  return kind == "rich-rule" &&
         std::ranges::any_of(items, [&](const std::string& each) { return rich_words(each) == rich_words(item); });
}

Value as_reported(const Wanted& wanted, const Strings& items) {
  if (wanted.kind != "forward-port") return items;
  List forwards;
  for (const std::string& item : items) forwards.emplace_back(forward_fields(item));
  return forwards;
}

/// What it takes to bring some lists from what they hold to what is wanted.
struct Edits {
  std::vector<Strings> calls;  // firewall-cmd takes several options only when they are the same one
  Dict changes;

  /// `found` has the lists by kind.
  Edits(const Dict& found, const std::vector<Wanted>& lists) {
    for (const Wanted& wanted : lists) add(to_strings(found.get(wanted.kind)), wanted);
  }

  void add(const Strings& before, const Wanted& wanted) {
    const auto option = [&](const char* verb, const std::string& item) {
      return wanted.kind == "masquerade" ? fmt::format("--{}-masquerade", verb)
                                         : fmt::format("--{}-{}={}", verb, wanted.kind, item);
    };
    Strings after;
    Strings removals;
    Strings additions;
    for (const std::string& item : before) {
      if (wanted.prunes && !covers(wanted.kind, wanted.items, item)) {
        removals.push_back(option("remove", item));
      } else {
        after.push_back(item);
      }
    }
    for (const std::string& item : wanted.items) {
      if (covers(wanted.kind, after, item)) continue;
      additions.push_back(option("add", item));
      after.push_back(item);
    }
    if (after == before) return;
    calls.insert(calls.end(), {removals, additions});
    changes.set(wanted.reported,
                wanted.kind == "masquerade"
                    ? Dict{{"old", !before.empty()},
                           {"new", fmt::format("Masquerading successfully {}.", before.empty() ? "set" : "disabled")}}
                    : Dict{{"old", as_reported(wanted, before)}, {"new", as_reported(wanted, after)}});
  }

  void make(Context& context, const std::string& subject) const {
    for (Strings options : calls) {
      if (options.empty()) continue;
      extend(options, {"--permanent", subject});
      change(context, options);
    }
  }
};

struct Listings {
  std::optional<Dict> zones;
  std::optional<Strings> services;
};

/// The lists of each zone, by kind.
const Dict& saved_zones(Context& context) {
  auto& zones = remembered<Listings>(context).zones;
  if (zones) return *zones;
  Dict by_name;
  for (const auto& [heading, fields] : parse_zones(read({"--permanent", "--list-all-zones"}))) {
    Dict lists{{"masquerade", fields["masquerade"] == Value(List{"yes"}) ? List{"yes"} : List()}};
    for (const std::string& kind : split_words("icmp-block port forward-port service interface source")) {
      lists.set(kind, split_words(join(to_strings(fields[kind + "s"]), " ")));
    }
    Strings rules = to_strings(fields["rich rules"]);
    std::erase(rules, "");
    lists.set("rich-rule", rules);
    by_name.set(split_words(heading.str()).front(), lists);  // it may be followed by "(active)"
  }
  return zones.emplace(by_name);
}

std::optional<Dict> find_zone(Context& context, const std::string& name) {
  const Value& zone = saved_zones(context).get(name);
  return zone.is_none() ? std::nullopt : std::optional(zone.as_dict());
}

std::optional<Dict> find_service(Context& context, const std::string& name) {
  auto& services = remembered<Listings>(context).services;
  if (!services) services = split_words(read({"--permanent", "--get-services"}));
  if (!contains(*services, name)) return std::nullopt;
  const Value fields = parse_zones(read({"--permanent", "--info-service=" + name})).get(name);
  return Dict{{"port", split_words(join(to_strings(fields["ports"]), " "))},
              {"protocol", split_words(join(to_strings(fields["protocols"]), " "))}};
}

/// A zone or a service.
struct Subject {
  std::string kind;
  std::string name;
  std::optional<Dict> (*find)(Context&, const std::string&);
  std::vector<Wanted> lists;

  /// The saved configuration is put in force only once all of it has been accepted, and is otherwise taken back.
  void configure(Context& context, const std::optional<Dict>& before) const {
    const std::string option = fmt::format("--{}={}", kind, name);
    if (!before) change(context, {"--permanent", fmt::format("--new-{}={}", kind, name)});
    try {
      Edits(before.value_or(Dict()), lists).make(context, option);
      // firewall-cmd succeeds when any one of several options does. Given only the rest, it says what is wrong.
      const Edits rest(find(context, name).value_or(Dict()), lists);
      rest.make(context, option);
      if (!rest.changes.empty()) throw Error("firewalld did not take all the {}", join(rest.changes.key_names(), ", "));
    } catch (const Error&) {
      if (!before) change(context, {"--permanent", fmt::format("--delete-{}={}", kind, name)});
      std::vector<Wanted> earlier = lists;
      for (Wanted& list : earlier)
        list = {list.kind, list.reported, before ? to_strings(before->get(list.kind)) : Strings()};
      if (before) Edits(find(context, name).value_or(Dict()), earlier).make(context, option);
      throw;
    }
    change(context, {"--reload"});
  }
};

Plan plan_subject(Context& context, const Subject& subject, bool is_default) {
  const std::optional<Dict> found = subject.find(context, subject.name);
  Dict changes = Edits(found.value_or(Dict()), subject.lists).changes;
  if (!found)
    changes.set(subject.name, Dict{{"old", subject.kind == "zone" ? Value(saved_zones(context).key_names()) : Value()},
                                   {"new", subject.name}});
  Plan plan{fmt::format("Configuration for '{}' will change.", subject.name),
            fmt::format("'{}' was configured.", subject.name)};
  if (!changes.empty())
    plan.steps.push_back(
        {.changes = changes, .apply = [&context, subject, found](Outcome&) { subject.configure(context, found); }});
  if (const std::string zone = is_default ? read({"--get-default-zone"}) : subject.name; zone != subject.name) {
    plan.steps.push_back(
        {.changes = {{"default", Dict{{"old", zone}, {"new", subject.name}}}},
         .apply = [&context, name = subject.name](Outcome&) { change(context, {"--set-default-zone=" + name}); }});
  }
  return plan.steps.empty() ? Plan::nothing(fmt::format("'{}' is already in the desired state.", subject.name)) : plan;
}

Plan plan_state(Context& context, const Subject& subject, bool is_default) {
  return plan_with_tool(context, {.would = fmt::format("Configuration for '{}' will change.", subject.name)},
                        [&context, subject, is_default] { return plan_subject(context, subject, is_default); });
}

Plan present(Context& context, const A& args) {
  Strings forwards;
  for (const std::string& forward : args.forwards) {
    const Strings parts = split(forward, ":", 3);
    if (parts.size() < 3) throw Error("'{}' is not SOURCE_PORT:DESTINATION_PORT:PROTOCOL[:ADDRESS]", forward);
    forwards.push_back(forward_text(parts[0], parts[1], parts[2], parts.size() > 3 ? parts[3] : ""));
  }
  return plan_state(
      context,
      {"zone",
       args.name,
       &find_zone,
       {{"icmp-block", "icmp_types", args.icmp_blocks, args.prunes_icmp_blocks},
        {"masquerade", "masquerade", args.masquerade == true ? Strings{"yes"} : Strings(), args.masquerade.has_value()},
        {"port", "ports", args.ports, args.prunes_ports},
        {"forward-port", "port_fwd", forwards, args.prunes_forwards},
        {"service", "services", args.services, args.prunes_services},
        {"interface", "interfaces", args.interfaces, args.prunes_interfaces},
        {"source", "sources", args.sources, args.prunes_sources},
        {"rich-rule", "rich_rules", args.rich_rules, args.prunes_rich_rules}}},
      args.is_default);
}

Plan service(Context& context, const A& args) {
  return plan_state(
      context,
      {"service", args.name, &find_service, {{"port", "ports", args.ports}, {"protocol", "protocols", args.protocols}}},
      false);
}

}  // namespace
}  // namespace firewalld

void declare_firewalld_states(Module& module) {
  using namespace firewalld;
  constexpr std::string_view prune_doc = "Remove any others.";
  module.state("firewalld.present", &present, "Have a zone, saved and in force.")
      .required("name", &A::name, "The zone.")
      .optional("block_icmp", &A::icmp_blocks, "ICMP types to block.")
      .optional("prune_block_icmp", &A::prunes_icmp_blocks, prune_doc)
      .optional("default", &A::is_default, "Make it the default zone.")
      .optional("masquerade", &A::masquerade, "Whether it masquerades.")
      .optional("ports", &A::ports, "Open ports, such as 80/tcp.")
      .optional("prune_ports", &A::prunes_ports, prune_doc)
      .optional("port_fwd", &A::forwards, "Forwarded ports, as SOURCE_PORT:DESTINATION_PORT:PROTOCOL[:ADDRESS].")
      .optional("prune_port_fwd", &A::prunes_forwards, prune_doc)
      .optional("services", &A::services, "Services to allow.")
      .optional("prune_services", &A::prunes_services, prune_doc)
      .optional("interfaces", &A::interfaces, "Its interfaces.")
      .optional("prune_interfaces", &A::prunes_interfaces, prune_doc)
      .optional("sources", &A::sources, "Its source addresses.")
      .optional("prune_sources", &A::prunes_sources, prune_doc)
      .optional("rich_rules", &A::rich_rules, "Its rich rules.")
      .optional("prune_rich_rules", &A::prunes_rich_rules, prune_doc)
      .example("public:\n  firewalld.present:\n    - services: [ssh, https]\n    - prune_services: True");
  module.state("firewalld.service", &service, "Define a service.")
      .required("name", &A::name, "The service.")
      .optional("ports", &A::ports, "All its ports, such as 80/tcp.")
      .optional("protocols", &A::protocols, "All its protocols.")
      .example("saltmaster:\n  firewalld.service:\n    - ports: [4505/tcp, 4506/tcp]");
}

}  // namespace brine::modules
