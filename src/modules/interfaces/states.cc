#include <algorithm>

#include "function/registry.h"
#include "modules/interfaces/definition.h"
#include "modules/shared/diff.h"
#include "modules/shared/packaged_tool.h"
#include "modules/shared/plan_once.h"
#include "modules/shared/text_file.h"
#include "os/path.h"

namespace brine::modules {
namespace {

constexpr const char* main_interfaces = "/etc/network/interfaces";

struct InterfaceArgs {
  std::string name;
  bool enabled = true;
  std::string type = "eth";
  bool leaves_link = false;
  std::string file;
  Dict settings;
};

using A = InterfaceArgs;

/// What is to become of the file that defines an interface.
struct Rewrite {
  std::string path;
  Strings before;  // of this interface only
  Strings after;
  std::string text;
};

/// Order, spacing, quotes and comments are no reason to take an interface down. Commands do keep their order.
Strings meaning_of(const Strings& lines) {
  // Salt spells these out, though the kernel has them anyway.
  const Strings bond_defaults{"bond-updelay 0", "bond-use-carrier on", "bond-use-carrier 1", "bond-lacp-rate 0",
                              "bond-ad-select 0"};
  Strings settings;
  std::string stanza;
  for (const std::string& line : lines) {
    Strings words = split_words(replace_all(line, "\"", ""));
    if (words.empty() || words.front().starts_with('#')) continue;
    if (words.front() == "iface") stanza = join(words, " ");
    if (!contains(words.front(), "=")) words.front() = replace_all(words.front(), "_", "-");
    if (contains(bond_defaults, join(words, " "))) continue;
    if (words.front().starts_with("BONDING_OPTS=")) words = sorted(split_words(split(join(words, " "), "=", 1).back()));
    if (words.empty()) continue;
    const bool is_command = contains(split_words("up down pre-up post-up pre-down post-down"), words.front());
    const bool stands_alone = words.front() == "auto" || words.front().starts_with("allow-");
    const auto earlier = std::count_if(settings.begin(), settings.end(), [&](const std::string& other) {
      return is_command && other.starts_with(stanza + "\n" + words.front() + " ");
    });
    settings.push_back(fmt::format("{}\n{}\n{}", stands_alone ? "" : stanza, join(words, " "), earlier));
  }
  return sorted(settings);
}

/// The file that has a stanza for the interface, among the main one and those that it names.
std::string ifupdown_file(const A& args) {
  if (!args.file.empty()) return os::join_path("/etc/network/interfaces.d", args.file);
  Strings files{main_interfaces};
  for (const std::string& line : TextLines::read(main_interfaces).lines) {
    const Strings words = split_words(line);
    if (words.size() < 2 || !words[0].starts_with("source")) continue;
    extend(files, os::glob_paths(os::join_path("/etc/network", words[1]) + (words[0] == "source" ? "" : "/*")));
  }
  for (const std::string& file : files) {
    Strings lines = os::is_file(file) ? TextLines::read(file).lines : Strings{};
    std::size_t place = std::string::npos;
    take_ifupdown_stanzas(lines, args.name, place);
    if (place != std::string::npos) return file;
  }
  return main_interfaces;
}

Rewrite for_ifupdown(const A& args, InterfaceSettings& settings) {
  Rewrite rewrite{ifupdown_file(args), {}, ifupdown_stanzas(settings), ""};
  TextLines file = TextLines::read(rewrite.path);
  std::size_t place = std::string::npos;
  rewrite.before = take_ifupdown_stanzas(file.lines, args.name, place);
  place = std::min(place, file.lines.size());
  file.lines.insert(file.lines.begin() + static_cast<std::ptrdiff_t>(place), rewrite.after.begin(),
                    rewrite.after.end());
  rewrite.text = file.text();
  return rewrite;
}

Rewrite for_ifcfg(Context& context, const A& args, InterfaceSettings& settings) {
  if (!args.file.empty()) throw Error("Only ifupdown's interfaces take a `filename`");
  const std::string path = "/etc/sysconfig/network-scripts/ifcfg-" + args.name;
  const Value address = context.call("network.interfaces")[args.name]["hwaddr"];
  const Strings lines = ifcfg_lines(settings, address.truthy() ? address.str() : "");
  return {path, TextLines::read(path).lines, lines, TextLines{lines}.text()};
}

/// An alias such as eth0:1 is the label of an address.
bool is_up(Context& context, const std::string& name) {
  if (!contains(name, ":")) return context.call("network.interfaces")[name]["up"].truthy();
  return !ask_output(tool_from("iproute2", {"ip", "-4", "-o", "address", "show", "label", name})).empty();
}

os::Command switching(const char* program, const A& args) {
  return tool_from("ifupdown or network-scripts", {program, args.name});
}

void bring_up(Context& context, const A& args) {
  make_change(context, switching("ifup", args));
  if (!is_up(context, args.name)) throw Error("ifup reported no error, but {} is not up", args.name);
}

/// The link goes down by its old definition. If it does not come up by the new one, the old one is put back.
void redefine_live(Context& context, const A& args, const Rewrite& rewrite) {
  const os::Command up = switching("ifup", args);
  const std::optional<std::string> old_text = os::read_file_if_exists(rewrite.path);
  if (!rewrite.before.empty()) make_change(context, switching("ifdown", args));
  try {
    rewrite_file(rewrite.path, rewrite.text);
    bring_up(context, args);
  } catch (const Error& error) {
    if (rewrite.before.empty()) throw;
    attempt_change(context, switching("ifdown", args));
    rewrite_file(rewrite.path, old_text.value_or(""));
    const os::CommandResult result = attempt_change(context, up);
    throw Error("{}\n{} has its old definition again{}", error.message(), args.name,
                result.status == 0 ? "" : ", and did not come up by that either: " + complaint_of(result));
  }
}

/// Salt refreshes the grains, which hold the addresses.
void refresh_grains(Context& context) { context.call("saltutil.refresh_grains", {{}, {{"refresh_pillar", false}}}); }

Plan plan_interface(Context& context, const A& args, const Rewrite& rewrite) {
  // A slave comes and goes with its bond.
  const bool drives_link = !args.leaves_link && args.type != "slave";
  const bool was_up = drives_link && is_up(context, args.name);
  const bool differs = meaning_of(rewrite.before) != meaning_of(rewrite.after);
  const bool restarts = differs && was_up && args.enabled;
  Plan plan = Plan::nothing(fmt::format("Interface {} is up to date.", args.name));
  if (was_up && !args.enabled) {
    plan.would = fmt::format("Interface {} is set to be taken down.", args.name);
    plan.steps.push_back({.changes = {{"status", fmt::format("Interface {} down", args.name)}},
                          .apply = [&context, &args, rewrite](Outcome&) {
                            if (rewrite.before.empty()) rewrite_file(rewrite.path, rewrite.text);
                            make_change(context, switching("ifdown", args));
                            if (is_up(context, args.name))
                              throw Error("ifdown reported no error, but {} is still up", args.name);
                          }});
  }
  if (differs) {
    const bool is_new = rewrite.before.empty();
    const std::string diff(rstrip(unified_diff(TextLines{rewrite.before}.text(), TextLines{rewrite.after}.text())));
    plan.would = fmt::format("Interface {} is set to be {}", args.name, is_new ? "added." : "updated:\n" + diff);
    plan.did = fmt::format("Interface {} {}.", args.name, is_new ? "added" : "updated");
    Dict changes{{"interface", is_new ? "Added network interface." : diff}};
    if (restarts) changes.set("status", fmt::format("Interface {} restart to validate", args.name));
    plan.steps.push_back(
        {.changes = changes, .forecast = Dict{}, .apply = [&context, &args, rewrite, restarts](Outcome&) {
           restarts ? redefine_live(context, args, rewrite) : rewrite_file(rewrite.path, rewrite.text);
         }});
  }
  if (drives_link && args.enabled && !was_up) {
    if (!differs) plan.would = fmt::format("Interface {} is set to be brought up.", args.name);
    plan.steps.push_back({.changes = {{"status", fmt::format("Interface {} is up", args.name)}},
                          .forecast = Dict{},
                          .apply = [&context, &args](Outcome&) { bring_up(context, args); }});
  }
  if (drives_link && !plan.steps.empty())
    plan.steps.push_back({.apply = [&context](Outcome&) { refresh_grains(context); }});
  return plan;
}

Plan managed(Context& context, const A& args) {
  const Value& family = context.grains()["os_family"];
  if (family != Value("Debian") && family != Value("RedHat"))
    throw Error("network.managed is not supported on {}", family);
  Dict given = args.settings;
  if (given.contains("addr") && !given.contains("hwaddr")) given.set("hwaddr", Value(given.get("addr")));
  given.erase("addr");
  InterfaceSettings settings(args.name, to_lower(args.type), args.enabled, given);
  const Rewrite rewrite = family == Value("Debian") ? for_ifupdown(args, settings) : for_ifcfg(context, args, settings);
  Plan plan = plan_once(context, {.would = fmt::format("Interface {} is set to be added.", args.name)}, [&] {
    if (!os::is_directory(os::dir_name(rewrite.path)))
      throw Unavailable("{} does not exist: install ifupdown or network-scripts", os::dir_name(rewrite.path));
    return plan_interface(context, args, rewrite);
  });
  for (const std::string& key : settings.unread())
    plan.warnings.push_back(
        fmt::format("'{}' means nothing for this interface on this system, and is passed over", key));
  return plan;
}

}  // namespace

void declare_interfaces(Module& module) {
  module.state("network.managed", &managed, "Define a network interface, and have it up or down.")
      .required("name", &A::name, "The interface.")
      .optional("enabled", &A::enabled, "Have it up, now and at boot.")
      .optional("type", &A::type, "eth, bond, slave, bridge or vlan; on RedHat also alias and ib.")
      .optional("noifupdown", &A::leaves_link, "Only write the definition.")
      .optional("filename", &A::file, "Debian: the file, in /etc/network/interfaces.d unless it is a path.")
      .unsupported({"bypassfirewall", "channels", "wireless-essid", "wireless-mode", "wpa-conf", "wpa-psk", "wpa-roam",
                    "wpa-ssid"})
      .keywords("kwargs", &A::settings, "Its settings, such as proto, ipaddr, netmask, gateway, dns and mtu.")
      .example("eth1:\n  network.managed:\n    - proto: static\n    - ipaddr: 10.0.0.5\n    - netmask: 255.255.255.0");
}

}  // namespace brine::modules
