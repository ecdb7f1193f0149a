#include "base/data.h"
#include "base/text.h"
#include "function/plan.h"
#include "function/registry.h"
#include "modules/mount/table.h"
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
  std::string watching_function;

  MountEntry entry() const {
    return {device, point, type, options.truthy() ? comma_list(options) : Strings{"defaults"}, dump, pass};
  }
};

using A = MountArgs;

std::optional<MountEntry> mounted_at(const std::string& point) {
  return MountTable::active().find(os::real_path(point));
}

void run_mount(Context& context, const A& args, bool again) {
  if (!os::exists(args.point)) {
    if (!args.make_point) throw Error("Mount directory is not present");
    os::make_directories(args.point);
  }
  Strings argv{"mount", "-o", (again ? "remount," : "") + join(args.entry().options, ",")};
  if (!args.type.empty()) extend(argv, {"-t", args.type});
  if (!args.device.empty()) argv.push_back(operand(args.device, "device"));
  argv.push_back(operand(args.point, "mount point"));
  make_change(context, tool(argv));
}

void run_umount(Context& context, const A& args) {
  Strings argv{"umount", operand(args.point, "mount point")};
  if (args.lazy) argv.push_back("--lazy");
  make_change(context, tool(argv));
}

/// The first of the flags that the kernel always shows which is asked for and not in force.
std::string missing_flag(const MountEntry& active, const A& args) {
  for (const std::string& option : args.entry().options) {
    const bool is_shown =
        contains(Strings{"ro", "rw", "noexec", "nosuid", "nodev", "noatime", "nodiratime", "sync"}, option);
    if (is_shown && !contains(active.options, option)) return option;
    if (contains(Strings{"exec", "suid", "dev"}, option) && contains(active.options, "no" + option)) return option;
  }
  return "";
}

/// Only block devices can be told apart for sure; other sources go by many names.
void refuse_other_device(const MountEntry& active, const A& args) {
  const std::string device =
      replace_all(replace_all(args.device, "UUID=", "/dev/disk/by-uuid/"), "LABEL=", "/dev/disk/by-label/");
  if (!device.starts_with("/dev/") || !os::exists(device) || !os::exists(active.device) || os::is_directory(device))
    return;
  if (os::real_path(device) == os::real_path(active.device)) return;
  throw Error("{} is mounted from {}, not {}; unmount it first", args.point, active.device, args.device);
}

Plan plan_mounting(Context& context, const A& args) {
  const auto active = mounted_at(args.point);
  const auto mounting = [&](bool again) {
    return [&context, &args, again](Outcome&) { run_mount(context, args, again); };
  };
  if (!active) {
    if (!args.mount) return Plan::nothing(fmt::format("{} not mounted", args.point));
    const char* would = os::exists(args.point) ? "would be mounted"
                        : args.make_point      ? "would be created and mounted"
                                               : "does not exist and would not be created";
    return Plan::of(fmt::format("{} {}", args.point, would), "Target was successfully mounted",
                    {.changes = {{"mount", true}}, .forecast = Dict{}, .apply = mounting(false)});
  }
  refuse_other_device(*active, args);
  const std::string flag = missing_flag(*active, args);
  if (flag.empty()) return Plan::nothing("Target was already mounted");
  return Plan::of(fmt::format("Remount would be forced because options ({}) changed", flag),
                  "Target was already mounted",
                  {.changes = {{"umount", fmt::format("Forced remount because options ({}) changed", flag)}},
                   .forecast = Dict{},
                   .apply = mounting(true)});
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
                       run_umount(context, args);
                     }});
  }
  MountTable table(args.config);
  if (args.persist != true || !table.remove(args.point, args.device)) return plan;
  if (plan.steps.empty())
    plan.would = fmt::format("Mount point {} is unmounted but needs to be purged from {} to be made persistent",
                             args.point, args.config);
  plan.did += ". Removed target from fstab";
  plan.steps.push_back(saving(table, "purged"));
  return plan;
}

Plan fstab_present(Context& context, const A& args) {
  MountTable table(args.config);
  const Verdict verdict = table.set(args.entry(), args.match_on);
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
  if (!table.remove(args.point, args.device))
    return Plan::nothing(fmt::format("{} entry is already missing in {}.", args.point, args.config));
  return Plan::of(fmt::format("{} entry will be removed from {}.", args.point, args.config),
                  fmt::format("{} entry removed from {}.", args.point, args.config), saving(table, "removed"));
}

Plan mod_watch(Context& context, const A& args) {
  if (args.watching_function != "mounted")
    throw Error("Watch not supported in {} at this time", args.watching_function);
  return Plan::of(fmt::format("{} would be remounted", args.point), fmt::format("{} remounted", args.point),
                  {.apply = [&context, &args](Outcome&) { run_mount(context, args, true); }});
}

Value by_point(const MountTable& table, bool with_checks) {
  Dict entries;
  for (const MountEntry& entry : table.entries()) {
    Dict facts{{"device", entry.device}, {"fstype", entry.type}, {"opts", entry.options}};
    if (with_checks) facts.update({{"dump", entry.dump}, {"pass", entry.pass}});
    entries.set(entry.point, facts);
  }
  return entries;
}

Value active(Context&, const NoArgs&) { return by_point(MountTable::active(), false); }
Value fstab(Context&, const A& args) { return by_point(MountTable(args.config), true); }
Value is_mounted(Context&, const A& args) { return mounted_at(args.point).has_value(); }

template <bool again>
Value mount(Context& context, const A& args) {
  run_mount(context, args, again && mounted_at(args.point));
  return true;
}

Value umount(Context& context, const A& args) {
  run_umount(context, args);
  return true;
}

Value set_fstab(Context&, const A& args) {
  MountTable table(args.config);
  const Verdict verdict = table.set(args.entry(), args.match_on);
  if (verdict == Verdict::present) return "present";
  table.save();
  return verdict == Verdict::added ? "new" : "change";
}

Value rm_fstab(Context&, const A& args) {
  MountTable table(args.config);
  if (table.remove(args.point, args.device)) table.save();
  return true;
}

constexpr std::string_view point_doc = "The mount point.";
constexpr std::string_view device_doc = "The device, or another source.";
constexpr std::string_view type_doc = "The type of file system.";
constexpr std::string_view options_doc = "The options, as a list or joined by commas.";
constexpr std::string_view config_doc = "The table, when it is not /etc/fstab.";
constexpr std::string_view match_doc = "The fields by which an entry is known: name, device, fstype, or auto.";

Declaration<A> with_entry(Declaration<A> declaration) {
  return declaration.required("name", &A::point, point_doc)
      .required("device", &A::device, device_doc)
      .required("fstype", &A::type, type_doc)
      .optional("opts", &A::options, options_doc)
      .optional("dump", &A::dump, "The dump field.")
      .optional("pass_num", &A::pass, "The order of checks at boot.")
      .optional("config", &A::config, config_doc)
      .optional("match_on", &A::match_on, match_doc);
}

Declaration<A> with_mounting(Declaration<A> declaration) {
  return declaration.required("name", &A::point, point_doc)
      .optional("device", &A::device, device_doc)
      .optional("mkmnt", &A::make_point, "Create the mount point.")
      .optional("fstype", &A::type, type_doc)
      .optional("opts", &A::options, options_doc)
      .unsupported({"user"});
}

void declare_functions(Module& module) {
  module.function("mount.active", &active, "Return what is mounted.")
      .unsupported({"extended"})
      .example("salt '*' mount.active");
  module.function("mount.fstab", &fstab, "Return /etc/fstab.")
      .optional("config", &A::config, config_doc)
      .example("salt '*' mount.fstab");
  module.function("mount.is_mounted", &is_mounted, "Return whether something is mounted there.")
      .required("name", &A::point, point_doc)
      .example("salt '*' mount.is_mounted /data");
  with_mounting(module.function("mount.mount", &mount<false>, "Mount a file system."))
      .example("salt '*' mount.mount /data /dev/sdb1");
  with_mounting(module.function("mount.remount", &mount<true>, "Mount a file system again."))
      .example("salt '*' mount.remount /data /dev/sdb1 opts=ro");
  module.function("mount.umount", &umount, "Unmount a file system.")
      .required("name", &A::point, point_doc)
      .optional("lazy", &A::lazy, "Detach it even while it is in use.")
      .example("salt '*' mount.umount /data");
  with_entry(module.function("mount.set_fstab", &set_fstab, "Add or change an entry of /etc/fstab."))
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
      .optional("mkmnt", &A::make_point, "Create the mount point.")
      .optional("persist", &A::persist, "Put it in /etc/fstab; it is by default.")
      .optional("mount", &A::mount, "Mount it now.")
      .inert(
          {"device_name_regex", "extra_mount_invisible_options", "extra_mount_invisible_keys",
           "extra_mount_ignore_fs_keys", "extra_mount_translate_options", "hidden_opts", "bind_mount_copy_active_opts"},
          "Only flags that the kernel always shows are compared, and nothing is unmounted to change them.")
      .unsupported({"user"})
      .warns_of_unknown()
      .example(example);
  module.state("mount.unmounted", &unmounted, "Unmount a file system.")
      .required("name", &A::point, point_doc)
      .optional("device", &A::device, "Remove only this device's entry.")
      .optional("config", &A::config, config_doc)
      .optional("persist", &A::persist, "Take it out of /etc/fstab too.")
      .unsupported({"user"})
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
        .unsupported({"mount_by"})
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
