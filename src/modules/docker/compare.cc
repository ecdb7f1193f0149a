#include "modules/docker/compare.h"

#include <algorithm>

#include "base/data.h"
#include "base/regex.h"
#include "base/text.h"
#include "modules/shared/tool.h"

namespace brine::modules::docker {
namespace {

/// The engine fills these in from settings that it does not publish, so they count only when they are asked for.
constexpr std::string_view chosen_by_engine = "CgroupnsMode Hostname Isolation MacAddress MemorySwap ShmSize Ulimits";
/// The engine drops a limit that the kernel cannot enforce. For each, the field of /info that says whether it can.
constexpr std::string_view optional_limits =
    "Memory=MemoryLimit MemoryReservation=MemoryLimit MemorySwappiness=MemoryLimit MemorySwap=SwapLimit "
    "CpuShares=CPUShares CpuPeriod=CpuCfsPeriod CpuQuota=CpuCfsQuota CpusetCpus=CPUSet CpusetMems=CPUSet "
    "PidsLimit=PidsLimit OomKillDisable=OomKillDisable";

/// Whether `found` has all that `wanted` has, and perhaps more keys.
bool covers(const Value& found, const Value& wanted) {
  if (wanted.is_dict()) {
    return std::ranges::all_of(wanted.as_dict(),
                               [&](const auto& entry) { return covers(found[entry.key.str()], entry.value); });
  }
  if (!wanted.is_sequence()) return is_same(found, wanted);
  return std::ranges::equal(to_list(found), wanted.as_list(), covers);
}

Strings environment_with(const Value& given, const Value& of_image) {
  Strings environment = to_strings(given);
  const Dict names = pairs_of(environment, "=", true);
  for (const std::string& entry : to_strings(of_image)) {
    if (!names.contains(split(entry, "=").front())) environment.push_back(entry);
  }
  return sorted(environment);
}

/// The engine takes from the image whatever a container leaves open.
Dict with_image_defaults(const Dict& given, const Value& image) {
  Dict config = given;
  for (const char* field : {"User", "WorkingDir", "StopSignal"}) {
    if (!given.get(field).truthy()) config.set(field, image[field]);
  }
  for (const char* field : {"ExposedPorts", "Labels", "Volumes", "Healthcheck"}) {
    Dict merged = entries_of(image[field]);
    for (const auto& [key, value] : entries_of(given.get(field))) {
      if (value.truthy() || std::string_view(field) != "Healthcheck") merged.set(key, value);
    }
    config.set(field, merged);
  }
  config.set("Env", environment_with(given.get("Env"), image["Env"]));
  if (!given.get("Entrypoint").truthy() && !given.get("Cmd").truthy()) config.set("Cmd", image["Cmd"]);
  if (given.get("Entrypoint").is_none()) config.set("Entrypoint", image["Entrypoint"]);
  if (given.get("Entrypoint") == Value(List{""})) config.set("Entrypoint", Value());
  return config;
}

/// "NAME:ALIAS", from that, from "NAME", or from the engine's "/NAME:/CONTAINER/ALIAS".
std::string plain_link(const std::string& link) {
  const Strings parts = split(link, ":");
  return fmt::format("{}:{}", lstrip(parts.front(), "/"), split(parts.back(), "/").back());
}

std::string plain_capability(const std::string& name) { return replace_all(to_upper(name), "CAP_", ""); }

Value each_sorted(const Value& texts, std::string (*spell)(const std::string&)) {
  Strings spelled;
  for (const std::string& text : to_strings(texts)) spelled.push_back(spell(text));
  return sorted(spelled);
}

class Comparison {
 public:
  Comparison(const Engine& engine, const Value& container) : engine_(engine), container_(container) {}

  bool agree(const std::string& field, const Value& found, const Value& wanted) const {
    if (is_same(found, wanted)) return true;
    if (wanted.is_none() && contains(split_words(chosen_by_engine), field)) return true;
    if (is_dropped(field, found)) return true;
    if (field == "LogConfig") {
      const Value& driver = wanted["Type"].truthy() ? wanted["Type"] : engine_.info()["LoggingDriver"];
      return found["Type"] == driver && covers(found["Config"], entries_of(wanted["Config"]));
    }
    if (field == "Ulimits") {
      const List limits = to_list(found);
      return std::ranges::all_of(wanted.as_list(),
                                 [&](const Value& limit) { return std::ranges::count(limits, limit) > 0; });
    }
    if (field == "Mounts" || field == "DeviceRequests") return wanted.truthy() && covers(found, wanted);
    if (field == "MacAddress") return has_mac_address(wanted);
    if (field == "Links" && !is_on_default_bridge()) return true;  // the engine keeps them only there
    if (field == "Runtime" && wanted.is_none()) return found == engine_.info()["DefaultRuntime"];
    if (field == "IpcMode" && wanted.is_none()) return found == Value("private") || found == Value("shareable");
    return is_same(plain(field, found), plain(field, wanted));
  }

 private:
  bool is_dropped(const std::string& field, const Value& found) const {
    if (field == "MemorySwappiness" && engine_.info()["CgroupVersion"] == Value("2")) return true;
    if (field.starts_with("Blkio") && !found.truthy()) {
      static const Regex lack(R"(No (blkio|io\.)|without cgroups)");
      return lack.search(engine_.info()["Warnings"].str()).has_value();
    }
    const Value ability = pairs_of(split_words(optional_limits)).get(field);
    return !ability.is_none() && !engine_.info()[ability.str()].truthy();
  }

  bool has_mac_address(const Value& wanted) const {
    return std::ranges::any_of(entries_of(container_["NetworkSettings"]["Networks"]),
                               [&](const auto& entry) { return entry.value["MacAddress"] == wanted; });
  }

  bool is_on_default_bridge() const {
    return plain("NetworkMode", container_["HostConfig"]["NetworkMode"]) == Value("bridge");
  }

  /// One spelling of what has several.
  Value plain(const std::string& field, const Value& value) const {
    if (field == "Env" || field == "Binds" || field == "ExtraHosts") return sorted(to_strings(value));
    if (field == "CapAdd" || field == "CapDrop") return each_sorted(value, &plain_capability);
    if (field == "Links") return each_sorted(value, &plain_link);
    if (field == "SecurityOpt") return without_added_labels(value);
    if (field == "RestartPolicy") {
      const bool never = !value["Name"].truthy() || value["Name"] == Value("no");
      return never ? Value()
                   : List{value["Name"], value["MaximumRetryCount"].truthy() ? value["MaximumRetryCount"] : 0};
    }
    if (field == "NetworkMode" && (!value.truthy() || value == Value("default"))) return "bridge";
    if ((field == "PidsLimit" || field == "MemorySwappiness") && value == Value(-1)) return {};
    if (field == "WorkingDir" && value.truthy()) return rstrip(value.str(), "/");
    if (field.ends_with("Mode") && value.str().starts_with("container:")) {
      const auto other = engine_.find(container_path(split(value.str(), ":", 1).back(), "json"));
      return other ? (*other)["Id"] : value;
    }
    return value;
  }

  /// The engine adds SELinux options to a container that is privileged or shares a namespace.
  Value without_added_labels(const Value& options) const {
    const Value& host = container_["HostConfig"];
    const auto is_shared = [&](const char* mode) {
      return host[mode] == Value("host") || contains(host[mode].str(), ":");
    };
    Strings kept = to_strings(options);
    if (host["Privileged"].truthy() || is_shared("PidMode") || is_shared("IpcMode")) {
      std::erase_if(kept, [](const std::string& option) { return option.starts_with("label"); });
    }
    return kept;
  }

  const Engine& engine_;
  const Value& container_;
};

Dict section_differences(const Comparison& comparison, Option::Section section, const Value& found,
                         const Dict& wanted) {
  Strings fields;
  for (const Option& option : container_options()) {
    if (option.section == section) fields.emplace_back(option.field);
  }
  if (section == Option::host) extend(fields, wanted.key_names());  // `host_config` may name others
  Dict differing;
  for (const std::string& field : fields) {
    if (comparison.agree(field, found[field], wanted.get(field))) continue;
    const Value before = field == "Env" ? Value(sorted(to_strings(found[field]))) : found[field];
    differing.set(field, without_secrets(old_and_new(before, wanted.get(field))));
  }
  return differing;
}

/// The engine adds the container's short id and its host name to the aliases.
Value chosen_aliases(const Value& container, const Value& aliases) {
  Strings chosen = sorted(to_strings(aliases));
  std::erase_if(chosen, [&](const std::string& alias) {
    return alias == container["Id"].str().substr(0, 12) || alias == container["Config"]["Hostname"].str();
  });
  return chosen.empty() ? Value() : Value(chosen);
}

Dict endpoint_differences(const Value& container, const Value& found, const Value& wanted) {
  Dict differing;
  const auto note = [&](const char* field, const Value& before, const Value& after) {
    if (!is_same(before, after)) differing.set(field, old_and_new(before, after));
  };
  note("Aliases", chosen_aliases(container, found["Aliases"]), chosen_aliases(container, wanted["Aliases"]));
  note("Links", each_sorted(found["Links"], &plain_link), each_sorted(wanted["Links"], &plain_link));
  note("IPAMConfig", found["IPAMConfig"], wanted["IPAMConfig"]);
  note("DriverOpts", found["DriverOpts"], wanted["DriverOpts"]);
  if (found.is_none() != wanted.is_none() && !differing.contains("IPAMConfig")) {
    note("IPConfiguration", found.is_none() ? "not connected" : "automatic",
         wanted.is_none() ? "not connected" : "automatic");
  }
  return differing;
}

}  // namespace

Dict container_differences(const Engine& engine, const Value& container, const Value& image,
                           const ContainerSpec& spec) {
  const Comparison comparison(engine, container);
  const Dict config = section_differences(comparison, Option::config, container["Config"],
                                          with_image_defaults(spec.config, image["Config"]));
  const Dict host = section_differences(comparison, Option::host, container["HostConfig"], spec.host);
  Dict differing;
  if (!config.empty()) differing.set("Config", config);
  if (!host.empty()) differing.set("HostConfig", host);
  return differing;
}

Dict network_differences(const Value& container, const Dict& found, const Dict& wanted) {
  Strings names = found.key_names();
  extend(names, wanted.key_names());
  Dict differing;
  for (const std::string& name : sorted(names)) {
    const Dict fields = endpoint_differences(container, found.get(name), wanted.get(name));
    if (!fields.empty()) differing.set(name, fields);
  }
  return differing;
}

}  // namespace brine::modules::docker
