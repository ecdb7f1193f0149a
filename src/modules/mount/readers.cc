#include <algorithm>

#include "base/text.h"
#include "function/registry.h"
#include "modules/disk/devices.h"
#include "modules/shared/mount_table.h"
#include "modules/shared/packaged_tool.h"
#include "os/files.h"
#include "os/path.h"

namespace brine::modules {
namespace {

struct ReaderArgs {
  std::string path;
  std::string config = "/etc/fstab";
  bool extended = false;
};

using A = ReaderArgs;

Dict active_in_detail() {
  constexpr std::ptrdiff_t fixed_fields = 6;  // then come any number of optional ones, and "-"
  const Dict tags = os::which("blkid") ? device_tags({}) : Dict{};
  Dict mounts;
  for (const std::string& line : split_lines(os::read_file("/proc/self/mountinfo"))) {
    const Strings fields = split(line, " ");
    const auto dash = std::find(fields.begin(), fields.end(), "-");
    if (dash - fields.begin() < fixed_fields || fields.end() - dash < 4) continue;
    const Strings numbers = split(fields[2], ":");
    const std::string device = unescaped_mount_field(dash[2]);
    const Value& uuid = tags.get(device)["UUID"];
    mounts.set(unescaped_mount_field(fields[4]), Dict{{"mountid", fields[0]},
                                                      {"parentid", fields[1]},
                                                      {"major", numbers.front()},
                                                      {"minor", numbers.back()},
                                                      {"root", unescaped_mount_field(fields[3])},
                                                      {"opts", split(fields[5], ",")},
                                                      {"fstype", dash[1]},
                                                      {"device", device},
                                                      {"alt_device", device},
                                                      {"superopts", split(unescaped_mount_field(dash[3]), ",")},
                                                      {"device_uuid", uuid.is_none() ? uuid : to_lower(uuid.str())},
                                                      {"device_label", tags.get(device)["LABEL"]}});
  }
  return mounts;
}

Value active(Context&, const A& args) {
  if (args.extended) return active_in_detail();
  Dict mounts;
  for (const MountEntry& entry : MountTable::active().entries()) {
    mounts.set(
        entry.point,
        Dict{{"device", entry.device}, {"alt_device", entry.device}, {"fstype", entry.type}, {"opts", entry.options}});
  }
  return mounts;
}

/// Swap areas share a mount point, so each later one gets one more "_" after it, as in Salt.
Value fstab(Context&, const A& args) {
  Dict entries;
  for (const MountEntry& entry : MountTable(args.config).entries()) {
    std::string key = entry.point;
    while (entries.contains(key)) key += '_';
    entries.set(key, Dict{{"device", entry.device},
                          {"fstype", entry.type},
                          {"opts", entry.options},
                          {"dump", entry.dump},
                          {"pass", entry.pass}});
  }
  return entries;
}

Value is_mounted(Context&, const A& args) { return MountTable::active().find(os::real_path(args.path)).has_value(); }

MountEntry mount_holding(const std::string& path) {
  const MountTable table = MountTable::active();
  std::string point = os::real_path(path);
  while (point != "/" && !table.find(point)) point = os::dir_name(point);
  return table.find(point).value_or(MountEntry{"", "/", "", {}});
}

Value mount_from_path(Context&, const A& args) { return mount_holding(args.path).point; }
Value device_from_path(Context&, const A& args) { return mount_holding(args.path).device; }
Value fstype_from_path(Context&, const A& args) { return mount_holding(args.path).type; }

Value is_fuse_exec(Context&, const A& args) {
  const auto program = os::which(args.path);
  return program && contains(os::run(tool_from("the C library's tools", {"ldd", *program})).out, "libfuse");
}

}  // namespace

void declare_mount_readers(Module& module) {
  module.function("mount.active", &active, "Return what is mounted.")
      .optional("extended", &A::extended, "Add device numbers, roots, UUIDs and labels.")
      .example("salt '*' mount.active");
  module.function("mount.fstab", &fstab, "Return /etc/fstab.")
      .optional("config", &A::config, "The table, when it is not /etc/fstab.")
      .example("salt '*' mount.fstab");
  module.function("mount.is_mounted", &is_mounted, "Return whether something is mounted there.")
      .required("name", &A::path, "The mount point.")
      .example("salt '*' mount.is_mounted /data");
  module.function("mount.get_mount_from_path", &mount_from_path, "Return the mount point that a path lies under.")
      .required("path", &A::path, "The path.")
      .example("salt '*' mount.get_mount_from_path /var/log");
  module.function("mount.get_device_from_path", &device_from_path, "Return the device that holds a path.")
      .required("path", &A::path, "The path.")
      .example("salt '*' mount.get_device_from_path /var/log");
  module.function("mount.is_fuse_exec", &is_fuse_exec, "Return whether a program is a FUSE file system.")
      .required("cmd", &A::path, "The program.")
      .example("salt '*' mount.is_fuse_exec sshfs");
}

void declare_disk_of_path(Module& module) {
  module.function("disk.get_fstype_from_path", &fstype_from_path, "Return the type of file system that holds a path.")
      .required("path", &A::path, "The path.")
      .example("salt '*' disk.get_fstype_from_path /var/log");
}

}  // namespace brine::modules
