#include <algorithm>

#include "function/registry.h"
#include "modules/shared/mount_table.h"
#include "modules/shared/packaged_tool.h"
#include "os/files.h"

namespace brine::modules {
namespace {

struct SwapArgs {
  std::string name;
  bool persist = true;
  std::string config = "/etc/fstab";
  std::optional<std::int64_t> priority;
};

using A = SwapArgs;

Dict active_swaps() {
  Dict areas;
  for (const std::string& line : split_lines(os::read_file_if_exists("/proc/swaps").value_or(""))) {
    const Strings words = split_words(line);
    if (words.size() < 5 || words[0] == "Filename") continue;
    areas.set(unescaped_mount_field(words[0]),
              Dict{{"type", words[1]}, {"size", words[2]}, {"used", words[3]}, {"priority", words[4]}});
  }
  return areas;
}

/// The kernel lists an area by its real path, whatever link or tag it was named by.
std::string real_device(const std::string& name) { return os::real_path(device_path(name)); }

/// None when it is not in use.
Value facts_of(const std::string& name) { return active_swaps().get(real_device(name)); }

Value activate(Context& context, const A& args) {
  Strings argv{"swapon", operand(args.name, "swap area")};
  if (args.priority) extend(argv, {"-p", std::to_string(*args.priority)});
  const os::CommandResult result = attempt_change(context, tool_from("util-linux", argv));
  Value facts = facts_of(args.name);
  if (facts.is_none()) throw Error("Swap {} failed to activate: {}", args.name, complaint_of(result));
  return facts;
}

bool is_listed(const MountTable& table, const std::string& name) {
  const std::vector<MountEntry> entries = table.entries();
  return std::any_of(entries.begin(), entries.end(), [&](const MountEntry& entry) {
    return entry.type == "swap" && real_device(entry.device) == real_device(name);
  });
}

Plan swap_state(Context& context, const A& args) {
  Plan plan = Plan::nothing(fmt::format("Swap {} already active", operand(args.name, "swap area")));
  if (facts_of(args.name).is_none()) {
    plan = Plan::of(
        fmt::format("Swap {} is set to be activated", args.name), fmt::format("Swap {} activated", args.name),
        {.apply = [&context, &args](Outcome& outcome) { outcome.changes = activate(context, args).as_dict(); }});
  }
  MountTable table(args.config);
  if (!args.persist || is_listed(table, args.name)) return plan;
  if (plan.steps.empty())
    plan.would = fmt::format("Swap {} is set to be added to the fstab and to be activated", args.name);
  plan.did += ". Added new entry to the fstab.";
  table.set({args.name, "none", "swap", {"defaults"}}, {"name", "device"});
  plan.steps.push_back(
      {.changes = {{"persist", "new"}}, .forecast = Dict{}, .apply = [table](Outcome&) { table.save(); }});
  return plan;
}

Value swaps(Context&, const NoArgs&) { return active_swaps(); }

Value swapon(Context& context, const A& args) {
  const Value before = facts_of(args.name);
  return Dict{{"stats", before.is_none() ? activate(context, args) : before}, {"new", before.is_none()}};
}

Value swapoff(Context& context, const A& args) {
  if (facts_of(args.name).is_none()) return {};
  make_change(context, tool_from("util-linux", {"swapoff", operand(args.name, "swap area")}));
  return facts_of(args.name).is_none();
}

}  // namespace

void declare_mount_swap(Module& module) {
  const std::string_view name_doc = "The device or the file.";
  module.state("mount.swap", &swap_state, "Use a swap area, now and at boot.")
      .required("name", &A::name, name_doc)
      .optional("persist", &A::persist, "Put it in /etc/fstab.")
      .optional("config", &A::config, "The table, when it is not /etc/fstab.")
      .example("/swapfile:\n  mount.swap");
  module.function("mount.swaps", &swaps, "Return the swap areas that are in use.").example("salt '*' mount.swaps");
  module.function("mount.swapon", &swapon, "Start using a swap area.")
      .required("name", &A::name, name_doc)
      .optional("priority", &A::priority, "Areas with a higher one are used first.")
      .example("salt '*' mount.swapon /swapfile");
  module.function("mount.swapoff", &swapoff, "Stop using a swap area; None when it was not in use.")
      .required("name", &A::name, name_doc)
      .example("salt '*' mount.swapoff /swapfile");
}

}  // namespace brine::modules
