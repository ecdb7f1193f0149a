#include <algorithm>

#include "base/data.h"
#include "base/ip.h"
#include "base/text.h"
#include "function/registry.h"
#include "modules/docker/containers.h"

namespace brine::modules {
namespace docker {
namespace {

struct NetworkArgs : OptionArgs {
  std::string name;
  std::string container;
  Value containers;
  Value names;
  Value ids;
  bool reconnect = true;
  bool verbose = false;
};

using A = NetworkArgs;

constexpr std::string_view aliases =
    "driver_opt=options driver_opts=options ipv6=enable_ipv6 ip_range=iprange aux_address=aux_addresses";
constexpr std::string_view flag_fields =
    "internal=Internal enable_ipv6=EnableIPv6 attachable=Attachable ingress=Ingress";
constexpr std::string_view pool_fields =
    "subnet=Subnet iprange=IPRange gateway=Gateway aux_addresses=AuxiliaryAddresses";

/// Moves the options that describe a pool of addresses out of `given`.
Dict take_pool(Dict& given, bool validate) {
  Dict pool;
  for (const auto& [option, field] : pairs_of(split_words(pool_fields))) {
    const Value value = given.get(option.str());
    if (!given.erase_key(option)) continue;
    const bool is_map = option == Value("aux_addresses");
    if (validate && !is_map && !IpNetwork::parse(value.str())) throw Error("'{}' is not a valid {}", value, option);
    pool.set(field, is_map ? Value(text_pairs_of(value)) : Value(value.str()));
  }
  if (!pool.empty() && !pool.contains("Subnet")) throw Error("A subnet is required in each IPAM pool");
  return pool;
}

/// The request that creates it.
Dict network_spec(const A& args) {
  Dict given = without_aliases(args, aliases);
  const auto take = [&](const std::string& option, const Value& fallback = {}) {
    const Value value = given.get(option);
    return given.erase(option) ? value : fallback;
  };
  Dict spec{{"Name", args.name},
            {"CheckDuplicate", take("check_duplicate", true).truthy()},
            {"Driver", take("driver", "bridge").str()},
            {"Options", text_pairs_of(take("options"))},
            {"Labels", text_pairs_of(take("labels"), "=", true)}};
  for (const auto& [option, field] : pairs_of(split_words(flag_fields))) {
    if (given.find_entry(option)) spec.set(field, take(option.str()).truthy());
  }
  if (given.contains("scope")) spec.set("Scope", take("scope"));
  List pools;
  if (Dict pool = take_pool(given, args.validate_ip_addrs); !pool.empty()) pools.emplace_back(pool);
  for (const Value& listed : to_list(take("ipam_pools"))) {
    Dict options = without_aliases({.options = pairs_of(listed)}, aliases);
    pools.emplace_back(take_pool(options, args.validate_ip_addrs));
    if (!options.empty()) throw Error("'{}' is not an option of an IPAM pool", options.begin()->key);
  }
  const bool describes_ipam = !pools.empty() || given.contains("ipam_driver") || given.contains("ipam_opts");
  if (describes_ipam && given.contains("ipam"))
    throw Error("Cannot mix the 'ipam' argument with any of the IPAM config arguments");
  const Dict ipam{
      {"Driver", take("ipam_driver", "default")}, {"Options", text_pairs_of(take("ipam_opts"))}, {"Config", pools}};
  spec.set("IPAM", take("ipam", ipam));
  if (!given.empty()) throw Error(given.begin()->key.pos(), "A network has no option '{}'", given.begin()->key);
  return spec;
}

/// Whether each pool that is asked for is there. The engine chooses the gateway, and the subnet of a family that has
/// none.
bool has_pools(const Value& found, const Value& wanted) {
  const auto is_v6 = [](const Value& pool) { return contains(pool["Subnet"].str(), ":"); };
  const auto is_like = [](const Value& pool, const Value& asked) {
    return pool["Subnet"] == asked["Subnet"] && is_same(pool["IPRange"], asked["IPRange"]) &&
           is_same(pool["AuxiliaryAddresses"], asked["AuxiliaryAddresses"]) &&
           (!asked["Gateway"].truthy() || split(pool["Gateway"].str(), "/").front() == asked["Gateway"].str());
  };
  List others = to_list(found);
  const List asked = to_list(wanted);
  for (const Value& pool : asked) {
    if (std::erase_if(others, [&](const Value& other) { return is_like(other, pool); }) == 0) return false;
  }
  return std::ranges::none_of(others, [&](const Value& other) {
    return std::ranges::any_of(asked, [&](const Value& pool) { return is_v6(pool) == is_v6(other); });
  });
}

Dict network_changes(const Value& network, const Dict& spec) {
  Dict changes;
  for (const char* field : {"Driver", "Internal", "EnableIPv6", "Attachable", "Ingress", "Labels", "Scope"}) {
    const bool is_engines_choice = std::string_view(field) == "Scope" || std::string_view(field) == "EnableIPv6";
    if (is_same(network[field], spec.get(field)) || (is_engines_choice && !spec.contains(field))) continue;
    changes.set(field, old_and_new(network[field], spec.get(field)));
  }
  // The engine adds options of its own.
  if (Dict options = differences(entries_of(network["Options"]), spec.get("Options").as_dict()); !options.empty())
    changes.set("Options", options);
  const Value& found = network["IPAM"];
  const Value& wanted = spec.get("IPAM");
  Dict ipam = differences(found.as_dict(), {{"Driver", wanted["Driver"]}});
  if (!is_same(found["Options"], wanted["Options"]))
    ipam.set("Options", old_and_new(found["Options"], wanted["Options"]));
  if (!has_pools(found["Config"], wanted["Config"])) ipam.set("Config", old_and_new(found["Config"], wanted["Config"]));
  if (!ipam.empty()) changes.set("IPAM", ipam);
  return changes;
}

std::optional<Value> find_network(Context& context, const std::string& name) {
  auto found = Engine(context).find(network_path(name));
  return found && is_meant(*found, name) ? found : std::nullopt;
}

/// The endpoints of the containers in a network, by their names. The network itself lists only those that run, and a
/// stopped one could not start again if it were forgotten.
Dict members_of(Context& context, const Value& network) {
  const Engine engine(context);
  const std::string name = network["Name"].str();
  Dict members;
  for (const Value& listed :
       to_list(engine.get("/containers/json", {{"all", true}, {"filters", filters_of({{"network", List{name}}})}}))) {
    const Value container = engine.get(container_path(listed["Id"].str(), "json"));
    const Value& endpoint = container["NetworkSettings"]["Networks"][name];
    if (endpoint.is_none()) continue;
    members.set(lstrip(container["Name"].str(), "/"), Dict{{"Aliases", endpoint["Aliases"]},
                                                           {"Links", endpoint["Links"]},
                                                           {"IPAMConfig", endpoint["IPAMConfig"]},
                                                           {"DriverOpts", endpoint["DriverOpts"]}});
  }
  return members;
}

void note(Outcome& outcome, const char* what, const std::string& container) {
  merge_into(outcome.changes, {{what, List{container}}}, true);
}

/// The addresses that it had may not lie in the new network.
void connect_again(Context& context, const std::string& container, const std::string& network, Value endpoint) {
  try {
    connect(context, container, network, endpoint);
  } catch (const Refusal&) {
    if (!endpoint["IPAMConfig"].truthy()) throw;
    endpoint.edit_dict().erase("IPAMConfig");
    connect(context, container, network, endpoint);
  }
}

void remove_network(Context& context, const Value& network, const Dict& members) {
  for (const std::string& member : members.key_names()) disconnect(context, member, network["Name"].str());
  Engine(context).remove(network_path(network["Id"].str()));
}

/// When the engine refuses the new network, the old one is put back.
void replace_network(Context& context, const A& args, const Value& old, const Dict& spec, Outcome& outcome) {
  const Engine engine(context, args.client_timeout);
  const Dict members = members_of(context, old);
  remove_network(context, old, members);
  try {
    engine.post("/networks/create", {}, spec);
  } catch (const Refusal& refusal) {
    engine.post("/networks/create", {}, old);
    for (const auto& [member, endpoint] : members) connect_again(context, member.str(), args.name, endpoint);
    throw Error("Failed to create network '{}', so it is as it was: {}", args.name, refusal.message());
  }
  outcome.changes.set("recreated", true);
  for (const auto& [member, endpoint] : members) {
    const bool stays = args.containers.is_none() ? args.reconnect : contains(comma_list(args.containers), member.str());
    if (stays) connect_again(context, member.str(), args.name, endpoint);
    note(outcome, stays ? "reconnected" : "disconnected", member.str());
  }
}

/// Adds a step for each of `containers` that runs and is not in the network.
void plan_members(Context& context, const A& args, Plan& plan) {
  for (const std::string& name : comma_list(args.containers)) {
    const auto container = find_container(context, name);
    if (!container || state_of(*container) == "stopped") {
      plan.warnings.push_back(
          fmt::format("The following containers {}: {}.", container ? "are not running" : "do not exist", name));
    } else if ((*container)["NetworkSettings"]["Networks"][args.name].is_none()) {
      if (plan.steps.empty()) plan.would = "Containers would be connected";
      plan.steps.push_back({.apply = [&context, &args, name](Outcome& outcome) {
        connect(context, name, args.name, Dict());
        note(outcome, "connected", name);
      }});
    }
  }
}

Plan present(Context& context, const A& args) {
  static constexpr const char* would_create = "Network will be created";
  return plan_with_tool(context, {.would = would_create}, [&context, &args, spec = network_spec(args)] {
    Plan plan = Plan::nothing(fmt::format("Network '{}' already exists, and is configured as specified", args.name));
    const auto network = find_network(context, args.name);
    if (!network) {
      plan = Plan::of(would_create, fmt::format("Network '{}' created", args.name),
                      {.changes = {{"created", true}}, .forecast = Dict(), .apply = [&context, &args, spec](Outcome&) {
                         Engine(context, args.client_timeout).post("/networks/create", {}, spec);
                       }});
    } else if (const Dict changes = network_changes(*network, spec); !changes.empty()) {
      plan = Plan::of(
          "Network would be recreated with new config",
          fmt::format("Network '{}' was replaced with updated config", args.name),
          {.changes = {{args.name, changes}}, .apply = [&context, &args, spec, old = *network](Outcome& outcome) {
             replace_network(context, args, old, spec, outcome);
           }});
    }
    plan_members(context, args, plan);
    return plan;
  });
}

Plan absent(Context& context, const A& args) {
  const std::string would = fmt::format("Network '{}' will be removed", args.name);
  return plan_with_tool(context, {.would = would}, [&context, &args, would] {
    const auto network = find_network(context, args.name);
    if (!network) return Plan::nothing(fmt::format("Network '{}' already absent", args.name));
    const Dict members = members_of(context, *network);
    Dict changes{{"removed", true}};
    if (!members.empty()) changes.set("disconnected", members.key_names());
    return Plan::of(would, fmt::format("Removed network '{}'", args.name),
                    {.changes = changes, .forecast = Dict(), .apply = [&context, network, members](Outcome&) {
                       remove_network(context, *network, members);
                     }});
  });
}

Value inspect(Context& context, const A& args) { return Engine(context).get(network_path(args.name)); }
Value create(Context& context, const A& args) {
  return Engine(context, args.client_timeout).post("/networks/create", {}, network_spec(args));
}

Value networks(Context& context, const A& args) {
  Dict filters;
  if (args.names.truthy()) filters.set("name", args.names);
  if (args.ids.truthy()) filters.set("id", args.ids);
  List listed = to_list(Engine(context).get("/networks", {{"filters", filters_of(filters)}}));
  for (Value& network : listed) network = Engine(context).find(network_path(network["Id"].str())).value_or(network);
  return listed;
}

Value connected(Context& context, const A& args) {
  Dict by_name;
  for (auto& [id, endpoint] : entries_of(inspect(context, args)["Containers"])) {
    const Value name = endpoint["Name"];
    endpoint.edit_dict().erase("Name");
    endpoint.edit_dict().set("Id", id);
    by_name.set(name, endpoint);
  }
  return args.verbose ? Value(by_name) : Value(by_name.key_names());
}

Value remove(Context& context, const A& args) {
  Engine(context).remove(network_path(args.name));
  return true;
}

Value join_network(Context& context, const A& args) {
  connect(context, args.container, args.name, endpoint_of(args.options));
  return true;
}

Value leave_network(Context& context, const A& args) {
  disconnect(context, args.container, args.name);
  return true;
}

Value empty_network(Context& context, const A& args) {
  const Value names = connected(context, args);
  for (const std::string& name : to_strings(names)) disconnect(context, name, args.name);
  return names;
}

constexpr std::string_view network_doc = "The network.";
constexpr std::string_view options_doc =
    "driver, driver_opts, internal, attachable, enable_ipv6, labels, subnet, gateway, iprange, aux_addresses, "
    "ipam_pools and the like.";

}  // namespace
}  // namespace docker

void declare_docker_networks(Module& module) {
  using namespace docker;
  module.function("docker.networks", &networks, "Describe the networks.")
      .optional("names", &A::names, "Only those with these names.")
      .optional("ids", &A::ids, "Only those with these ids.");
  module.function("docker.inspect_network", &inspect, "Describe a network.")
      .required("network_id", &A::name, network_doc);
  module.function("docker.connected", &connected, "Return the running containers of a network.")
      .required("name", &A::name, network_doc)
      .optional("verbose", &A::verbose, "With their addresses.");
  with_options(
      module.function("docker.create_network", &create, "Create a network.").required("name", &A::name, network_doc),
      options_doc);
  module.function("docker.remove_network", &remove, "Remove a network.").required("network_id", &A::name, network_doc);
  module.function("docker.connect_container_to_network", &join_network, "Add a container to a network.")
      .required("container", &A::container, "The container.")
      .required("net_id", &A::name, network_doc)
      .keywords("kwargs", &A::options, "aliases, links, ipv4_address, ipv6_address, link_local_ips or driver_opt.");
  module.function("docker.disconnect_container_from_network", &leave_network, "Take a container out of a network.")
      .required("container", &A::container, "The container.")
      .required("network_id", &A::name, network_doc);
  module
      .function("docker.disconnect_all_containers_from_network", &empty_network,
                "Take all running containers out of a network.")
      .required("network_id", &A::name, network_doc);
}

void declare_docker_network(Module& module) {
  using namespace docker;
  with_options(module.state("docker_network.present", &present, "Have a network, and replace one that differs.")
                   .required("name", &A::name, network_doc),
               options_doc)
      .optional("containers", &A::containers, "Containers to have in it.")
      .optional("reconnect", &A::reconnect, "Without `containers`, put those of the old network into its replacement.")
      .example("backend:\n  docker_network.present:\n    - subnet: 10.7.0.0/24");
  module.state("docker_network.absent", &absent, "Remove a network.")
      .required("name", &A::name, network_doc)
      .example("backend:\n  docker_network.absent");
}

}  // namespace brine::modules
