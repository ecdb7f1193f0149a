#include <algorithm>

#include "base/data.h"
#include "base/regex.h"
#include "base/text.h"
#include "function/plan.h"
#include "function/registry.h"
#include "modules/mount/options.h"
#include "modules/shared/mount_table.h"
#include "modules/shared/ownership.h"
#include "modules/shared/tool.h"
#include "os/files.h"
#include "os/path.h"

namespace brine::modules {
namespace {

using Verdict = MountTable::Verdict;

struct MountArgs {
  std::string point;
  std::string device;
  std::string type;
  bool make_point = false;
  Value options = "defaults";
  std::string dump = "0";
  std::string pass = "0";
  std::string config = "/etc/fstab";
  std::optional<bool> persist;
  bool mount = true;
  Strings match_on{"auto"};
  bool not_change = false;
  bool lazy = false;
  bool only_tests = false;
  std::string utility = "mount";
  std::string user;
  std::string mount_by;
  Strings device_patterns;
  Value hidden_options;
  Value invisible_options;
  Value invisible_keys;
  Dict ignored_keys_by_type;
  std::string watching_function;

  MountEntry entry() const {
    Strings words = options.truthy() ? comma_list(options) : Strings{"defaults"};
    for (std::string& word : words) word = unescaped_mount_field(word);
    return {unescaped_mount_field(device), point, type, words, dump, pass};
  }
};

using A = MountArgs;

std::optional<MountEntry> mounted_at(const std::string& point) {
  return MountTable::active().find(os::real_path(point));
}

void run_as_user(Context& context, const A& args, Strings argv) {
  os::Command command = tool(std::move(argv));
  command.user = args.user;
  make_change(context, command);
}

/// The first option that is asked for and not in force, unless the state says not to look for it.
std::string missing_option(const MountEntry& active, const A& args) {
  Strings hidden;
  for (const Value& names :
       {args.hidden_options, args.invisible_options, args.invisible_keys, args.ignored_keys_by_type.get(args.type)}) {
    extend(hidden, comma_list(names));
  }
  Strings wanted = args.entry().options;
  std::erase_if(wanted, [&](const std::string& option) {
    return contains(hidden, option) || contains(hidden, option.substr(0, option.find('=')));
  });
  return missing_mount_option(active.options, wanted);
}

void make_point(Context& context, const A& args) {
  os::make_directories(args.point);
  if (!args.user.empty()) Ownership{.user = args.user}.apply(context, args.point);
}

void run_mount(Context& context, const A& args, bool again) {
  if (!os::exists(args.point)) {
    if (!args.make_point) throw Error("Mount directory is not present");
    make_point(context, args);
  }
  const MountEntry entry = args.entry();
  Strings argv{"mount", "-o", (again ? "remount," : "") + join(entry.options, ",")};
  if (!args.type.empty()) extend(argv, {"-t", args.type});
  if (!args.device.empty()) argv.push_back(operand(entry.device, "device"));
  argv.push_back(operand(args.point, "mount point"));
  run_as_user(context, args, argv);
  // With nofail, mount(8) is content when the device does not exist.
  const auto active = mounted_at(args.point);
  if (!active)
    throw Error("mount reported no error, but nothing is mounted at {}; is {} there?", args.point, args.device);
  if (const std::string option = missing_option(*active, args); again && !option.empty())
    throw Error("{} was remounted, but the option {} is not in force", args.point, option);
}

void run_umount(Context& context, const A& args, const std::string& target) {
  Strings argv{"umount", operand(target, "mount point")};
  if (args.lazy) argv.push_back("--lazy");
  run_as_user(context, args, argv);
}

bool is_remote(const std::string& device) { return device.starts_with("//") || contains(device, ":/"); }

/// Only block devices can be told apart for sure. A server goes by many names, so another one gets only a warning.
void compare_devices(const MountEntry& active, const A& args, Plan& plan) {
  if (std::any_of(args.device_patterns.begin(), args.device_patterns.end(),
                  [&](const std::string& pattern) { return Regex(pattern).match(active.device).has_value(); }))
    return;
  const std::string finding = fmt::format("{} is mounted from {}, not {}", args.point, active.device, args.device);
  const std::string device = device_path(args.entry().device);
  if (is_remote(device) && is_remote(active.device) && rstrip(device, "/") != rstrip(active.device, "/"))
    plan.warnings.push_back(finding);
  if (!device.starts_with("/dev/") || !os::exists(device) || !os::exists(active.device) || os::is_directory(device))
    return;
  if (os::real_path(device) != os::real_path(active.device)) throw Error("{}; unmount it first", finding);
}

Plan plan_point_alone(Context& context, const A& args) {
  if (!args.make_point || os::exists(args.point)) return Plan::nothing(fmt::format("{} not mounted", args.point));
  return Plan::of(fmt::format("{} would be created, but not mounted", args.point),
                  fmt::format("{} was created, not mounted", args.point),
                  {.apply = [&context, &args](Outcome&) { make_point(context, args); }});
}

Plan plan_mounting(Context& context, const A& args) {
  const auto active = mounted_at(args.point);
  const auto mounting = [&](bool again) {
    return [&context, &args, again](Outcome&) { run_mount(context, args, again); };
  };
  if (!active) {
    if (!args.mount) return plan_point_alone(context, args);
    const char* would = os::exists(args.point) ? "would be mounted"
                        : args.make_point      ? "would be created and mounted"
                                               : "does not exist and would not be created";
    return Plan::of(fmt::format("{} {}", args.point, would), "Target was successfully mounted",
                    {.changes = {{"mount", true}}, .forecast = Dict{}, .apply = mounting(false)});
  }
  Plan plan = Plan::nothing("Target was already mounted");
  if (!args.mount) return plan;
  compare_devices(*active, args, plan);
  if (const std::string option = missing_option(*active, args); !option.empty()) {
    plan.would = fmt::format("Remount would be forced because options ({}) changed", option);
    plan.steps.push_back({.changes = {{"umount", fmt::format("Forced remount because options ({}) changed", option)}},
                          .forecast = Dict{},
                          .apply = mounting(true)});
  }
  return plan;
}

/// The device as the table is to name it: by its path, or by a tag such as its UUID.
std::string device_in_table(const A& args) {
  const std::string device = args.entry().device;
  const std::string tag = to_upper(args.mount_by);
  if (tag.empty() || device.starts_with(tag == "DEVICE" ? "/" : tag + "=")) return device;
  const std::string path(strip(ask({"findfs", operand(device, "device")}).out));
  const std::string value(strip(path.empty() ? "" : ask({"blkid", "-o", "value", "-s", tag, path}).out));
  if (path.empty() || (tag != "DEVICE" && value.empty()))
    throw Error("{} has no {} to be mounted by", device, args.mount_by);
  return tag == "DEVICE" ? path : tag + "=" + value;
}

Step saving(const MountTable& table, const char* what) {
  return {.changes = {{"persist", what}}, .forecast = Dict{}, .apply = [table](Outcome&) { table.save(); }};
}

Plan mounted(Context& context, const A& args) {
  if (!os::is_absolute(args.point)) throw Error("{} is not an absolute path", args.point);
  Plan plan = plan_mounting(context, args);
  if (!args.persist.value_or(true)) return plan;
  MountTable table(args.config);
  const Verdict verdict = table.set(args.entry(), args.match_on);
  if (verdict == Verdict::present) {
    plan.did += ". Entry already exists in the fstab.";
    if (plan.steps.empty()) plan.would = plan.did;
    return plan;
  }
  if (verdict == Verdict::changed && plan.steps.empty() && mounted_at(args.point))
    plan.warnings.push_back(
        fmt::format("{} stays mounted as it is; its new entry holds from the next mount", args.point));
  if (plan.steps.empty())
    plan.would = fmt::format("{} needs to be written to the fstab in order to be made persistent.", args.point);
  plan.did += verdict == Verdict::added ? ". Added new entry to the fstab." : ". Updated the entry in the fstab.";
  plan.steps.push_back(saving(table, verdict == Verdict::added ? "new" : "update"));
  return plan;
}

Plan unmounted(Context& context, const A& args) {
  Plan plan = Plan::nothing("Target was already unmounted");
  if (mounted_at(args.point)) {
    plan = Plan::of(fmt::format("Mount point {} is mounted but should not be", args.point),
                    "Target was successfully unmounted",
                    {.changes = {{"umount", true}}, .forecast = Dict{}, .apply = [&context, &args](Outcome&) {
                       run_umount(context, args, args.point);
                       if (const auto below = mounted_at(args.point))
                         throw Error("{} was unmounted, but {} is still mounted there", args.point, below->device);
                     }});
  }
  MountTable table(args.config);
  if (args.persist != true || !table.remove(args.point, device_in_table(args))) return plan;
  if (plan.steps.empty())
    plan.would = fmt::format("Mount point {} is unmounted but needs to be purged from {} to be made persistent",
                             args.point, args.config);
  plan.did += ". Removed target from fstab";
  plan.steps.push_back(saving(table, "purged"));
  return plan;
}

Plan fstab_present(Context& context, const A& args) {
  MountTable table(args.config);
  MountEntry entry = args.entry();
  entry.device = device_in_table(args);
  const Verdict verdict = table.set(entry, args.match_on);
  if (verdict == Verdict::present || (verdict == Verdict::changed && args.not_change)) {
    return Plan::nothing(fmt::format("{} entry was already in {}.", args.point, args.config));
  }
  const bool adds = verdict == Verdict::added;
  Plan plan = Plan::of(fmt::format("{} entry will be {} in {}.", args.point, adds ? "written" : "updated", args.config),
                       fmt::format("{} entry {} in {}.", args.point, adds ? "added" : "updated", args.config),
                       saving(table, adds ? "new" : "change"));
  if (!adds || !args.mount || !os::is_absolute(args.point) || mounted_at(args.point)) return plan;
  plan.would += fmt::format("\nWill mount {} on {}", args.device, args.point);
  plan.did += fmt::format("\nMounted {} on {}", args.device, args.point);
  plan.steps.push_back({.apply = [&context, &args](Outcome&) {
    os::make_directories(args.point);
    run_mount(context, args, false);
  }});
  return plan;
}

Plan fstab_absent(Context&, const A& args) {
  MountTable table(args.config);
  if (!table.remove(args.point, device_in_table(args)))
    return Plan::nothing(fmt::format("{} entry is already missing in {}.", args.point, args.config));
  return Plan::of(fmt::format("{} entry will be removed from {}.", args.point, args.config),
                  fmt::format("{} entry removed from {}.", args.point, args.config), saving(table, "removed"));
}

Plan mod_watch(Context& context, const A& args) {
  if (args.watching_function != "mounted")
    throw Error("Watch not supported in {} at this time", args.watching_function);
  return Plan::of(
      fmt::format("{} would be remounted", args.point), fmt::format("{} remounted", args.point),
      {.apply = [&context, &args](Outcome&) { run_mount(context, args, mounted_at(args.point).has_value()); }});
}

void require_plain_utility(const A& args) {
  if (args.utility != "mount") throw Error("Brine does not support util={}", args.utility);
}

template <bool again>
Value mount(Context& context, const A& args) {
  require_plain_utility(args);
  run_mount(context, args, again && mounted_at(args.point));
  return true;
}

Value umount(Context& context, const A& args) {
  require_plain_utility(args);
  if (!mounted_at(args.point)) return fmt::format("{} does not have anything mounted", args.point);
  run_umount(context, args, args.device.empty() ? args.point : args.device);
  return true;
}

Value set_fstab(Context&, const A& args) {
  MountTable table(args.config);
  const Verdict verdict = table.set(args.entry(), args.match_on);
  if (verdict == Verdict::present || (verdict == Verdict::changed && args.not_change)) return "present";
  if (!args.only_tests) table.save();
  return verdict == Verdict::added ? "new" : "change";
}

Value rm_fstab(Context&, const A& args) {
  MountTable table(args.config);
  if (table.remove(args.point, device_in_table(args))) table.save();
  return true;
}

constexpr std::string_view point_doc = "The mount point.";
constexpr std::string_view device_doc = "The device, or another source.";
constexpr std::string_view type_doc = "The type of file system.";
constexpr std::string_view options_doc = "The options, as a list or joined by commas.";
constexpr std::string_view config_doc = "The table, when it is not /etc/fstab.";
constexpr std::string_view user_doc = "The user who runs the command, and owns a new mount point.";
constexpr std::string_view utility_doc = "Only mount; guestfs and qemu_nbd are not supported.";
constexpr std::string_view match_doc = "The fields by which an entry is known, such as name and device, or auto.";

Declaration<A> with_entry(Declaration<A> declaration) {
  return declaration.required("name", &A::point, point_doc)
      .required("device", &A::device, device_doc)
      .required("fstype", &A::type, type_doc)
      .optional("opts", &A::options, options_doc)
      .optional("dump", &A::dump, "The dump field.")
      .optional("pass_num", &A::pass, "The order of checks at boot.")
      .optional("config", &A::config, config_doc);
}

Declaration<A> with_mounting(Declaration<A> declaration) {
  return declaration.required("name", &A::point, point_doc)
      .optional("device", &A::device, device_doc)
      .optional("mkmnt", &A::make_point, "Create the mount point.")
      .optional("fstype", &A::type, type_doc)
      .optional("opts", &A::options, options_doc)
      .optional("user", &A::user, user_doc);
}

void declare_functions(Module& module) {
  with_mounting(module.function("mount.mount", &mount<false>, "Mount a file system."))
      .optional("util", &A::utility, utility_doc)
      .example("salt '*' mount.mount /data /dev/sdb1");
  with_mounting(module.function("mount.remount", &mount<true>, "Mount a file system again."))
      .example("salt '*' mount.remount /data /dev/sdb1 opts=ro");
  module.function("mount.umount", &umount, "Unmount a file system.")
      .required("name", &A::point, point_doc)
      .optional("device", &A::device, "Unmount this device instead.")
      .optional("user", &A::user, user_doc)
      .optional("util", &A::utility, utility_doc)
      .optional("lazy", &A::lazy, "Detach it even while it is in use.")
      .example("salt '*' mount.umount /data");
  with_entry(module.function("mount.set_fstab", &set_fstab, "Add or change an entry of /etc/fstab."))
      .optional("test", &A::only_tests, "Only say what would be done.")
      .optional("match_on", &A::match_on, match_doc)
      .optional("not_change", &A::not_change, "Leave an entry that differs.")
      .warns_of_unknown()
      .example("salt '*' mount.set_fstab /data /dev/sdb1 xfs");
  module.function("mount.rm_fstab", &rm_fstab, "Remove an entry of /etc/fstab.")
      .required("name", &A::point, point_doc)
      .required("device", &A::device, device_doc)
      .optional("config", &A::config, config_doc)
      .example("salt '*' mount.rm_fstab /data /dev/sdb1");
}

}  // namespace

void declare_mount(Module& module) {
  declare_functions(module);
  const std::string_view example =
      "/data:\n  mount.mounted:\n    - device: /dev/sdb1\n    - fstype: xfs\n    - mkmnt: True";
  with_entry(module.state("mount.mounted", &mounted, "Mount a file system, now and at boot."))
      .optional("match_on", &A::match_on, match_doc)
      .optional("mkmnt", &A::make_point, "Create the mount point.")
      .optional("persist", &A::persist, "Put it in /etc/fstab; it is by default.")
      .optional("mount", &A::mount, "Mount it now.")
      .optional("device_name_regex", &A::device_patterns, "Patterns for other names of the mounted device.")
      .optional("hidden_opts", &A::hidden_options, "Options that are never a reason to remount.")
      .optional("extra_mount_invisible_options", &A::invisible_options, "More of those.")
      .optional("extra_mount_invisible_keys", &A::invisible_keys, "More of those, by the name before their `=`.")
      .optional("extra_mount_ignore_fs_keys", &A::ignored_keys_by_type, "More of those, by type of file system.")
      .inert({"extra_mount_translate_options", "bind_mount_copy_active_opts"},
             "Only the generic flags and the size are compared, which the kernel shows as they are given.")
      .optional("user", &A::user, user_doc)
      .warns_of_unknown()
      .example(example);
  module.state("mount.unmounted", &unmounted, "Unmount a file system.")
      .required("name", &A::point, point_doc)
      .optional("device", &A::device, "Remove only this device's entry.")
      .optional("config", &A::config, config_doc)
      .optional("persist", &A::persist, "Take it out of /etc/fstab too.")
      .optional("user", &A::user, user_doc)
      .warns_of_unknown()
      .example("/data:\n  mount.unmounted");
  with_mounting(module.state("mount.mod_watch", &mod_watch, "Remount after a watched change."))
      .optional("sfun", &A::watching_function, "The function of the watching state.")
      .example(example);
  const auto table_state = [&](std::string_view name, auto body, std::string_view doc, std::string_view table_example) {
    return module.state(name, body, doc)
        .required("name", &A::device, device_doc)
        .required("fs_file", &A::point, point_doc)
        .optional("config", &A::config, config_doc)
        .optional("mount_by", &A::mount_by, "Name the device by its device, label, uuid, partlabel or partuuid.")
        .example(table_example);
  };
  table_state("mount.fstab_absent", &fstab_absent, "Remove an entry of /etc/fstab.",
              "/dev/sdb1:\n  mount.fstab_absent:\n    - fs_file: /data");
  table_state("mount.fstab_present", &fstab_present, "Keep an entry in /etc/fstab.",
              "/dev/sdb1:\n  mount.fstab_present:\n    - fs_file: /data\n    - fs_vfstype: xfs")
      .required("fs_vfstype", &A::type, type_doc)
      .optional("fs_mntops", &A::options, options_doc)
      .optional("fs_freq", &A::dump, "The dump field.")
      .optional("fs_passno", &A::pass, "The order of checks at boot.")
      .optional("mount", &A::mount, "Mount it when the entry is new.")
      .optional("match_on", &A::match_on, match_doc)
      .optional("not_change", &A::not_change, "Leave an entry that differs.")
      .inert({"fs_mount"}, "Only AIX uses it.");
}

}  // namespace brine::modules
