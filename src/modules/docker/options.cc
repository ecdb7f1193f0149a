#include "modules/docker/options.h"

#include <algorithm>

#include "base/data.h"
#include "base/ip.h"
#include "base/regex.h"
#include "base/text.h"

namespace brine::modules::docker {
namespace {

using enum Option::Section;
using O = Option;

constexpr Option options[] = {
    {"command", config, "Cmd", O::command},
    {"domainname", config, "Domainname", O::text},
    {"entrypoint", config, "Entrypoint", O::command},
    {"environment", config, "Env", O::environment},
    {"healthcheck", config, "Healthcheck", O::healthcheck},
    {"hostname", config, "Hostname", O::text},
    {"labels", config, "Labels", O::labels},
    {"mac_address", config, "MacAddress", O::text},
    {"network_disabled", config, "NetworkDisabled", O::flag},
    {"ports", config, "ExposedPorts", O::ports},
    {"stdin_open", config, "OpenStdin", O::flag},
    {"stop_signal", config, "StopSignal", O::text},
    {"stop_timeout", config, "StopTimeout", O::integer},
    {"tty", config, "Tty", O::flag},
    {"user", config, "User", O::text},
    {"volumes", config, "Volumes", O::paths},
    {"working_dir", config, "WorkingDir", O::text},
    {"auto_remove", host, "AutoRemove", O::flag},
    {"binds", host, "Binds", O::binds},
    {"blkio_weight", host, "BlkioWeight", O::integer},
    {"blkio_weight_device", host, "BlkioWeightDevice", O::weights},
    {"cap_add", host, "CapAdd", O::texts},
    {"cap_drop", host, "CapDrop", O::texts},
    {"cgroup_parent", host, "CgroupParent", O::text},
    {"cgroupns", host, "CgroupnsMode", O::text},
    {"cpu_period", host, "CpuPeriod", O::integer},
    {"cpu_quota", host, "CpuQuota", O::integer},
    {"cpu_rt_period", host, "CpuRealtimePeriod", O::integer},
    {"cpu_rt_runtime", host, "CpuRealtimeRuntime", O::integer},
    {"cpu_shares", host, "CpuShares", O::integer},
    {"cpuset_cpus", host, "CpusetCpus", O::text},
    {"cpuset_mems", host, "CpusetMems", O::text},
    {"device_cgroup_rules", host, "DeviceCgroupRules", O::texts},
    {"device_read_bps", host, "BlkioDeviceReadBps", O::rates},
    {"device_read_iops", host, "BlkioDeviceReadIOps", O::rates},
    {"device_requests", host, "DeviceRequests", O::records},
    {"device_write_bps", host, "BlkioDeviceWriteBps", O::rates},
    {"device_write_iops", host, "BlkioDeviceWriteIOps", O::rates},
    {"devices", host, "Devices", O::devices},
    {"dns", host, "Dns", O::texts},
    {"dns_opt", host, "DnsOptions", O::texts},
    {"dns_search", host, "DnsSearch", O::texts},
    {"extra_hosts", host, "ExtraHosts", O::hosts},
    {"group_add", host, "GroupAdd", O::texts},
    {"init", host, "Init", O::flag},
    {"ipc_mode", host, "IpcMode", O::text},
    {"isolation", host, "Isolation", O::text},
    {"links", host, "Links", O::links},
    {"log_config", host, "LogConfig", O::log_config},
    {"mem_limit", host, "Memory", O::size},
    {"mem_reservation", host, "MemoryReservation", O::size},
    {"mem_swappiness", host, "MemorySwappiness", O::integer},
    {"memswap_limit", host, "MemorySwap", O::size},
    {"mounts", host, "Mounts", O::mounts},
    {"nano_cpus", host, "NanoCpus", O::integer},
    {"network_mode", host, "NetworkMode", O::text},
    {"oom_kill_disable", host, "OomKillDisable", O::flag},
    {"oom_score_adj", host, "OomScoreAdj", O::integer},
    {"pid_mode", host, "PidMode", O::text},
    {"pids_limit", host, "PidsLimit", O::integer},
    {"port_bindings", host, "PortBindings", O::port_bindings},
    {"privileged", host, "Privileged", O::flag},
    {"publish_all_ports", host, "PublishAllPorts", O::flag},
    {"read_only", host, "ReadonlyRootfs", O::flag},
    {"restart_policy", host, "RestartPolicy", O::restart_policy},
    {"runtime", host, "Runtime", O::text},
    {"security_opt", host, "SecurityOpt", O::texts},
    {"shm_size", host, "ShmSize", O::size},
    {"storage_opt", host, "StorageOpt", O::pairs},
    {"sysctls", host, "Sysctls", O::pairs},
    {"tmpfs", host, "Tmpfs", O::labels},
    {"ulimits", host, "Ulimits", O::ulimits},
    {"userns_mode", host, "UsernsMode", O::text},
    {"uts_mode", host, "UTSMode", O::text},
    {"volume_driver", host, "VolumeDriver", O::text},
    {"volumes_from", host, "VolumesFrom", O::texts},
};

constexpr std::string_view container_aliases =
    "cmd=command cpuset=cpuset_cpus dns_option=dns_opt env=environment expose=ports interactive=stdin_open "
    "ipc=ipc_mode "
    "label=labels memory=mem_limit memory_swap=memswap_limit publish=port_bindings publish_all=publish_all_ports "
    "restart=restart_policy rm=auto_remove sysctl=sysctls security_opts=security_opt ulimit=ulimits "
    "user_ns_mode=userns_mode volume=volumes workdir=working_dir";
constexpr std::string_view unsupported_options =
    "cpu_count cpu_percent init_path kernel_memory lxc_conf networking_config platform use_config_proxy";

std::int64_t integer_of(const Value& given) {
  if (const auto number = parse_int(strip(given.str()))) return *number;
  throw Error("'{}' is not an integer", given);
}

/// A number of bytes, or "512m".
std::int64_t size_of(const Value& given) {
  static const Regex form(R"((-?\d+(?:\.\d+)?)\s*([kmg]?)b?)");
  const std::string text = to_lower(strip(given.str()));
  const auto match = form.full_match(text);
  if (!match) throw Error("'{}' is not a size such as 512m", given);
  const std::size_t power = (*match)[2].empty() ? 0 : std::string_view("kmg").find((*match)[2]) + 1;
  return static_cast<std::int64_t>(parse_float((*match)[1]).value() * static_cast<double>(1LL << (10 * power)));
}

List items_of(const Value& given) { return to_list(given.is_string() ? Value(comma_list(given)) : given); }

/// The keys of a dict whose values say nothing, which is how the API writes a set.
Dict set_of(const Strings& members) {
  Dict set;
  for (const std::string& member : members) set.set(member, Dict());
  return set;
}

/// From "80", "80/udp" or "8000-8010/tcp".
Strings ports_in(const Value& given) {
  static const Regex form(R"((\d{1,5})(?:-(\d{1,5}))?(?:/(tcp|udp|sctp))?)");
  const std::string text = to_lower(given.is_sequence() ? join(to_strings(given), "/") : given.str());
  const auto match = form.full_match(strip(text));
  const std::int64_t first = match ? integer_of((*match)[1]) : 0;
  const std::int64_t last = match && !(*match)[2].empty() ? integer_of((*match)[2]) : first;
  if (!match || last < first) throw Error("'{}' is non-numeric or an invalid port range", given);
  Strings ports;
  for (std::int64_t port = first; port <= last; ++port) {
    ports.push_back(fmt::format("{}/{}", port, (*match)[3].empty() ? "tcp" : (*match)[3]));
  }
  return ports;
}

void bind_port(Dict& bindings, const std::string& port, const std::string& host_address, const std::string& host_port) {
  if (!bindings.contains(port)) bindings.set(port, List());
  bindings.at(port).edit_list().emplace_back(Dict{{"HostIp", host_address}, {"HostPort", host_port}});
}

/// "[[ADDRESS:]HOST_PORTS:]PORTS"
void bind_ports(Dict& bindings, const std::string& definition) {
  static const Regex form(R"((?:(?:(?:\[([^]]*)\]|([^:]*)):)?([^:]*):)?([^:]+))");
  const auto match = form.full_match(definition);
  if (!match) throw Error("'{}' is an invalid port binding definition", definition);
  const Strings ports = ports_in((*match)[4]);
  const Strings host_ports = (*match)[3].empty() ? Strings(ports.size()) : ports_in((*match)[3]);
  if (host_ports.size() != ports.size()) {
    throw Error("Host port range ({}) does not have the same number of ports as the container port range ({})",
                (*match)[3], (*match)[4]);
  }
  for (std::size_t at = 0; at < ports.size(); ++at) {
    bind_port(bindings, ports[at], fmt::format("{}{}", (*match)[1], (*match)[2]), split(host_ports[at], "/").front());
  }
}

/// The other form: `{PORT: HOST_PORT}`, where that may also be `[ADDRESS, HOST_PORT]` or a list of either.
void bind_ports(Dict& bindings, const std::string& port, const Value& target) {
  const auto text = [](const Value& part) { return part.is_none() ? "" : part.str(); };
  if (target.is_dict()) return bind_port(bindings, port, text(target["HostIp"]), text(target["HostPort"]));
  if (!target.is_sequence()) return bind_port(bindings, port, "", text(target));
  const List& parts = target.as_list();
  if (!parts.empty() && IpAddress::parse(parts[0].str())) {
    return bind_port(bindings, port, parts[0].str(), parts.size() > 1 ? text(parts[1]) : "");
  }
  for (const Value& part : parts) bind_ports(bindings, port, part);
}

Dict port_bindings_of(const Value& given) {
  Dict bindings;
  for (const Value& item : items_of(given)) {
    if (!item.is_dict()) {
      bind_ports(bindings, item.str());
      continue;
    }
    for (const auto& [port, target] : item.as_dict()) bind_ports(bindings, ports_in(port).front(), target);
  }
  return bindings;
}

Strings binds_of(const Value& given) {
  Strings binds;
  for (const Value& item : items_of(given)) {
    if (!item.is_dict()) {
      binds.push_back(item.str());
      continue;
    }
    for (const auto& [source, target] : item.as_dict()) {
      const Value mode = target["mode"].truthy() ? target["mode"] : Value(target["ro"].truthy() ? "ro" : "rw");
      binds.push_back(fmt::format("{}:{}:{}", source, target.is_dict() ? target["bind"] : target, mode));
    }
  }
  return binds;
}

/// "KEY`delimiter`VALUE" for each pair, and the key alone for a value that is None.
Strings joined_pairs(const Value& given, std::string_view delimiter, bool values_are_optional = false) {
  Strings texts;
  for (const auto& [key, value] : pairs_of(given, delimiter, values_are_optional)) {
    texts.push_back(value.is_none() ? key.str() : fmt::format("{}{}{}", key, delimiter, value));
  }
  return texts;
}

/// The API's names for keys such as `start_period` and `device_ids`.
Dict with_api_names(const Dict& record) {
  Dict renamed;
  for (const auto& [key, value] : record) {
    Strings words = split(key.str(), "_");
    for (std::string& word : words) word = word == "ids" ? "IDs" : word.replace(0, 1, to_upper(word.substr(0, 1)));
    if (!value.is_none()) renamed.set(join(words, ""), value);
  }
  return renamed;
}

Dict record_of(Option::Shape shape, const std::string& text) {
  const Strings parts = split(text, ":");
  if (shape == O::devices) {
    return {{"PathOnHost", parts[0]},
            {"PathInContainer", parts[parts.size() > 1 ? 1 : 0]},
            {"CgroupPermissions", parts.size() > 2 ? parts[2] : "rwm"}};
  }
  if (shape == O::restart_policy) {
    return {{"Name", parts[0]}, {"MaximumRetryCount", parts.size() > 1 ? integer_of(parts[1]) : 0}};
  }
  if (const Strings named = split(parts[0], "="); shape == O::ulimits && named.size() == 2) {
    return {{"Name", named[0]},
            {"Soft", integer_of(named[1])},
            {"Hard", integer_of(parts.size() > 1 ? parts[1] : named[1])}};
  }
  if (shape == O::weights && parts.size() == 2) return {{"Path", parts[0]}, {"Weight", integer_of(parts[1])}};
  if (shape == O::rates && parts.size() == 2) return {{"Path", parts[0]}, {"Rate", size_of(parts[1])}};
  throw Error("'{}' is not in the form that Salt documents", text);
}

List records_of(Option::Shape shape, const Value& given) {
  List records;
  for (const Value& item : items_of(given)) {
    records.emplace_back(item.is_dict() ? with_api_names(item.as_dict()) : record_of(shape, item.str()));
  }
  return records;
}

Value translated(Option::Shape shape, const Value& given) {
  switch (shape) {
    case O::flag:
      return given.truthy();
    case O::integer:
      return integer_of(given);
    case O::size:
      return size_of(given);
    case O::text:
      return given.str();
    case O::texts:
      return comma_list(given);
    case O::pairs:
    case O::labels:
      return text_pairs_of(given, "=", shape == O::labels);
    case O::command:
      return given.is_sequence() ? to_strings(given) : shell_split(given.str());
    case O::environment:
      return joined_pairs(given, "=");
    case O::hosts:
    case O::links:
      return sorted(joined_pairs(given, ":", shape == O::links));
    case O::paths:
      return set_of(comma_list(given));
    case O::ports: {
      Dict ports;
      for (const Value& item : items_of(given)) ports.update(set_of(ports_in(item)));
      return ports;
    }
    case O::port_bindings:
      return port_bindings_of(given);
    case O::binds:
      return binds_of(given);
    case O::restart_policy:
      return given.is_bool() && !given.truthy() ? record_of(shape, "no")  // as YAML reads `no`
             : given.is_string()                ? record_of(shape, given.str())
                                                : with_api_names(pairs_of(given));
    case O::healthcheck: {
      Dict check = with_api_names(pairs_of(given));
      if (check.get("Test").is_string()) check.set("Test", List{"CMD-SHELL", check.get("Test")});
      return check;
    }
    case O::log_config: {
      const Dict log = with_api_names(pairs_of(given));
      return Dict{{"Type", log.get("Type").truthy() ? log.get("Type") : ""},
                  {"Config", text_pairs_of(log.get("Config"))}};
    }
    default:
      return records_of(shape, given);
  }
}

void check_addresses(const Dict& host_config) {
  Strings addresses = to_strings(host_config.get("Dns"));
  for (const std::string& entry : to_strings(host_config.get("ExtraHosts")))
    addresses.push_back(split(entry, ":", 1).back());
  for (const auto& [port, bindings] : entries_of(host_config.get("PortBindings"))) {
    for (const Value& binding : bindings.as_list()) addresses.push_back(binding["HostIp"].str());
  }
  for (const std::string& address : addresses) {
    if (address.empty() || address == "host-gateway" || IpAddress::parse(address)) continue;
    throw Error("'{}' is not a valid IP address", address);
  }
}

void add_members(Dict& section, const char* field, const Strings& members) {
  Dict set = entries_of(section.get(field));
  set.update(set_of(members));
  if (!set.empty()) section.set(field, set);
}

/// As in Salt, a port that is published is exposed too, and the target of a bind is a volume.
void add_implied(ContainerSpec& spec, bool detach) {
  add_members(spec.config, "ExposedPorts", entries_of(spec.host.get("PortBindings")).key_names());
  for (const std::string& bind : to_strings(spec.host.get("Binds"))) {
    if (const Strings parts = split(bind, ":"); parts.size() > 1) add_members(spec.config, "Volumes", {parts[1]});
  }
  const bool attaches_input = !detach && spec.config.get("OpenStdin").truthy();
  spec.config.update({{"AttachStdout", !detach},
                      {"AttachStderr", !detach},
                      {"AttachStdin", attaches_input},
                      {"StdinOnce", attaches_input}});
}

}  // namespace

std::span<const Option> container_options() { return options; }

Dict without_aliases(const OptionArgs& args, std::string_view aliases) {
  Dict given;
  for (const auto& [name, value] : args.options) {
    if (!value.is_none()) given.set(name, value);
  }
  for (const auto& [alias, name] : pairs_of(split_words(aliases))) {
    if (!given.find_entry(alias)) continue;
    if (!given.find_entry(name)) {
      given.set(name, Value(given.get(alias.str())));
    } else if (!args.ignore_collisions) {
      throw Error("'{}' is an alias for '{}', they cannot both be used", alias, name);
    }
    given.erase_key(alias);
  }
  return given;
}

ContainerSpec container_spec(const OptionArgs& args) {
  Dict given = without_aliases(args, container_aliases);
  if (!given.contains("log_config") && (given.contains("log_driver") || given.contains("log_opt"))) {
    given.set("log_config", Dict{{"Type", given.get("log_driver")}, {"Config", given.get("log_opt")}});
  }
  ContainerSpec spec;
  for (const auto& [key, value] : given) {
    const std::string name = key.str();
    const Option* option = std::ranges::find_if(options, [&](const Option& known) { return known.name == name; });
    if (option != std::end(options)) {
      try {
        (option->section == host ? spec.host : spec.config).set(option->field, translated(option->shape, value));
      } catch (const Error& error) {
        throw Error(value.pos(), "Failed to translate input: {}: {}", name, error.message());
      }
    } else if (contains(split_words(unsupported_options), name)) {
      if (value.truthy()) throw Error(key.pos(), "Brine does not support the container option '{}'", name);
    } else if (!contains(Strings{"detach", "host_config", "log_driver", "log_opt"}, name)) {
      spec.warnings.push_back(fmt::format("A container has no option '{}', so it was ignored", name));
    }
  }
  if (args.validate_ip_addrs) check_addresses(spec.host);
  add_implied(spec, given.get("detach").truthy());
  spec.host.update(pairs_of(given.get("host_config")));
  return spec;
}

Dict endpoint_of(const Value& settings) {
  Dict endpoint;
  Dict addresses;
  for (const auto& [key, value] : pairs_of(settings)) {
    const std::string name = key.str();
    if (value.is_none()) throw Error("The network option '{}' is missing a value", name);
    if (name == "aliases") {
      endpoint.set("Aliases", comma_list(value));
    } else if (name == "links") {
      endpoint.set("Links", joined_pairs(value, ":", true));
    } else if (name == "driver_opt") {
      endpoint.set("DriverOpts", text_pairs_of(value));
    } else if (name == "mac_address") {
      endpoint.set("MacAddress", value.str());
    } else if (name == "ipv4_address" || name == "ipv6_address") {
      addresses.set(name == "ipv4_address" ? "IPv4Address" : "IPv6Address", value.str());
    } else if (name == "link_local_ips") {
      addresses.set("LinkLocalIPs", comma_list(value));
    } else {
      throw Error(key.pos(), "'{}' is not an option of a container's network", name);
    }
  }
  if (!addresses.empty()) endpoint.set("IPAMConfig", addresses);
  return endpoint;
}

Dict endpoints_of(const Value& networks) {
  Dict endpoints;
  for (const auto& [name, settings] : pairs_of(networks, "=", true)) endpoints.set(name.str(), endpoint_of(settings));
  return endpoints;
}

}  // namespace brine::modules::docker
