#include "modules/disk/devices.h"

#include <sys/stat.h>

#include "base/regex.h"
#include "function/registry.h"
#include "modules/shared/answer.h"
#include "modules/shared/mount_table.h"
#include "modules/shared/packaged_tool.h"
#include "os/files.h"

namespace brine::modules {
namespace {

constexpr std::string_view util_linux = "util-linux";
constexpr int blkid_found_nothing = 2;

struct DeviceArgs {
  std::string name;
  std::string token;
  Strings properties;
  std::string type = "ext4";
  std::string inode_size;
  Value lazy_itable_init;
  std::string fat;
  bool force = false;
  bool discard = true;
  std::optional<std::int64_t> read_ahead;
  std::optional<std::int64_t> filesystem_read_ahead;
  std::optional<bool> read_only;
  std::optional<bool> read_write;

  const std::string& device() const { return operand(name, "device"); }
};

using A = DeviceArgs;

Dict parse_tags(const std::string& listing) {
  static const Regex tag(R"re((\w+)="((?:[^"\\]|\\.)*)")re");
  static const Regex escape(R"(\\(.))");
  Dict devices;
  for (const std::string& line : split_lines(to_valid_utf8(listing))) {
    const Strings parts = split(line, ": ", 1);
    if (parts.size() < 2) continue;
    Dict tags;
    for (const RegexMatch& match : tag.find_all(parts[1])) tags.set(match[1], escape.replace(match[2], "\\1"));
    devices.set(parts[0], tags);
  }
  return devices;
}

/// The file system, other signature or partition table that a device holds; empty only when it is known to be blank.
/// It reads the device itself, since blkid's cache may be old.
std::string contents_of(const std::string& device) {
  const os::CommandResult result = os::run(tool_from(util_linux, {"blkid", "-p", device}));
  const bool is_blank = result.status == blkid_found_nothing && strip(result.err).empty();
  if (result.status != 0 && !is_blank) throw Error("Cannot tell what {} holds: {}", device, complaint_of(result));
  const Dict found = parse_tags(result.out);
  if (found.empty() && !strip(result.out).empty())
    throw Error("Cannot tell what {} holds: blkid says {}", device, strip(result.out));
  const Value tags = found.empty() ? Value() : found.begin()->value;
  if (tags["TYPE"].truthy()) return tags["TYPE"].str();
  return tags["PTTYPE"].truthy() ? fmt::format("a {} partition table", tags["PTTYPE"]) : "";
}

/// The name that blkid has for what mkfs.TYPE makes.
std::string probed_type(const std::string& type) { return type == "fat" || type == "msdos" ? "vfat" : type; }

void make_file_system(Context& context, const A& args) {
  const bool is_ext = args.type.starts_with("ext");
  const bool is_xfs = args.type == "xfs";
  Strings argv{"mkfs", "-t", operand(args.type, "type of file system")};
  if (!args.inode_size.empty() && (is_ext || is_xfs)) extend(argv, {"-i", (is_xfs ? "size=" : "") + args.inode_size});
  // mke2fs heeds only its last -E.
  Strings extended;
  if (const Value& lazy = args.lazy_itable_init; !lazy.is_none())
    extended.push_back("lazy_itable_init=" + (lazy.is_bool() ? std::to_string(lazy.as_int()) : lazy.str()));
  if (!args.discard) extended.emplace_back("nodiscard");
  if (is_ext && !extended.empty()) extend(argv, {"-E", join(extended, ",")});
  if (!args.discard && (is_xfs || args.type == "btrfs")) argv.emplace_back("-K");
  if (!args.fat.empty() && probed_type(args.type) == "vfat") extend(argv, {"-F", args.fat});
  if (args.force && (is_ext || is_xfs || args.type == "btrfs")) argv.emplace_back(is_ext ? "-F" : "-f");
  argv.push_back(args.device());
  make_change(context, tool_from(util_linux, argv));
}

/// Without a terminal, mke2fs writes over anything and does not ask.
void refuse_to_overwrite(const A& args, const std::string& contents) {
  if (contents.empty() || args.force) return;
  throw Error("{} holds {}; set force to True to destroy that and format it with {}", args.name, contents, args.type);
}

void format_device(Context& context, const A& args) {
  refuse_to_overwrite(args, contents_of(args.device()));
  make_file_system(context, args);
}

Plan formatted(Context& context, const A& args) {
  const std::string would = fmt::format("Changes to {} will be applied ", args.device());
  return plan_with_tool(context, {.would = would}, [&context, &args, would] {
    if (!os::exists(args.name)) throw Unavailable("{} does not exist", args.name);
    const std::string contents = contents_of(args.name);
    if (contents == probed_type(args.type))
      return Plan::nothing(fmt::format("{} already formatted with {}", args.name, args.type));
    refuse_to_overwrite(args, contents);
    if (!os::which("mkfs." + args.type))
      throw Unavailable("Invalid fs_type: {0}; mkfs.{0} is not installed", args.type);
    return Plan::of(would, fmt::format("{} has been formatted with {}", args.name, args.type),
                    {.changes = {{"new", args.type}, {"old", contents}},
                     .forecast = Dict{},
                     .apply = [&context, &args](Outcome&) { make_file_system(context, args); }});
  });
}

/// By the names of blockdev's options, such as "getra"; all the usual ones when none are named.
Dict properties_of(const std::string& device, Strings names) {
  if (names.empty()) {
    names = split_words(
        "getro getsz getss getpbsz getiomin getioopt getalignoff getmaxsect getsize getsize64 getra getfra");
  }
  Strings argv{"blockdev"};
  for (const std::string& name : names) {
    if (!name.starts_with("get")) throw Error("'{}' is no property of a block device", name);
    argv.push_back("--" + name);
  }
  argv.push_back(device);
  const Strings values = split_words(ask_output(tool_from(util_linux, argv)));
  if (values.size() != names.size()) throw Error("blockdev did not give every property of {}", device);
  Dict properties;
  for (std::size_t i = 0; i < names.size(); ++i) properties.set(names[i], values[i]);
  return properties;
}

struct Setting {
  std::string argument;
  std::string property;
  std::string wanted;  // as blockdev shows it
  Strings options;

  Value shown(const std::string& value) const {
    return property == "getro" ? Value((value == "1") == (argument == "read-only")) : Value(value);
  }
};

std::vector<Setting> settings_of(const A& args) {
  std::vector<Setting> settings;
  const auto add_sectors = [&](const char* argument, const std::string& suffix, std::optional<std::int64_t> sectors) {
    const std::string wanted = std::to_string(sectors.value_or(0));
    if (sectors) settings.push_back({argument, "get" + suffix, wanted, {"--set" + suffix, wanted}});
  };
  add_sectors("read-ahead", "ra", args.read_ahead);
  add_sectors("filesystem-read-ahead", "fra", args.filesystem_read_ahead);
  if (args.read_only && args.read_only == args.read_write) throw Error("read-only and read-write disagree");
  if (args.read_only || args.read_write) {
    const bool locked = args.read_only ? *args.read_only : !*args.read_write;
    settings.push_back(
        {args.read_only ? "read-only" : "read-write", "getro", locked ? "1" : "0", {locked ? "--setro" : "--setrw"}});
  }
  return settings;
}

Value tune(Context& context, const A& args) {
  Strings argv{"blockdev"};
  Strings properties;
  for (const Setting& setting : settings_of(args)) {
    extend(argv, setting.options);
    properties.push_back(setting.property);
  }
  argv.push_back(args.device());
  if (!properties.empty()) make_change(context, tool_from(util_linux, argv));
  return properties_of(args.name, properties);
}

Plan tuned(Context& context, const A& args) {
  const std::string would = fmt::format("Changes to {} will be applied ", args.device());
  return plan_with_tool(context, {.would = would}, [&context, &args, would] {
    if (!is_block_device(args.name)) throw Error("Changes to {} cannot be applied. Not a block device.", args.name);
    const Dict properties = properties_of(args.name, {});
    Dict changes;
    for (const Setting& setting : settings_of(args)) {
      if (const std::string now = properties.get(setting.property).str(); now != setting.wanted) {
        changes.set(setting.argument,
                    fmt::format("Changed from {} to {}", setting.shown(now), setting.shown(setting.wanted)));
      }
    }
    if (changes.empty()) return Plan::nothing(fmt::format("Block device {} already in correct state", args.name));
    return plan_of({would, fmt::format("Block device {} successfully modified ", args.name), changes,
                    [&context, &args] { tune(context, args); }});
  });
}

Value blkid(Context&, const A& args) {
  if (!args.name.empty()) return device_tags({args.device()});
  return device_tags(args.token.empty() ? Strings{} : Strings{"-t", args.token});
}

/// Of a device, or else of the file system that holds a path.
Value fstype(Context&, const A& args) {
  if (is_block_device(args.device()))
    return strip(os::run(tool_from(util_linux, {"lsblk", "--nodeps", "--noheadings", "-o", "fstype", args.name})).out);
  for (const MountEntry& entry : MountTable::active().entries()) {
    if (entry.device == args.name) return entry.type;
  }
  const Strings lines = split_lines(ask({"df", "--output=fstype", args.name}).out);
  return lines.size() > 1 ? strip(lines[1]) : "";
}

Value dump(Context& context, const A& args) {
  Dict properties;
  if (!answer(context, [&] { properties = properties_of(args.device(), args.properties); })) return false;
  return properties;
}

void wipe(Context& context, const A& args) {
  make_change(context, tool_from(util_linux, {"wipefs", "-a", args.device()}));
}
void resize2fs(Context& context, const A& args) {
  make_change(context, tool_from("e2fsprogs", {"resize2fs", args.device()}));
}

constexpr std::string_view device_doc = "The device.";
constexpr std::string_view type_doc = "The type of file system.";
constexpr std::string_view force_doc = "Write over a file system or partition table that the device holds.";

Declaration<A> with_format_options(Declaration<A> declaration) {
  return declaration.optional("inode_size", &A::inode_size, "ext: bytes for each inode. xfs: the size of one.")
      .optional("lazy_itable_init", &A::lazy_itable_init, "ext: leave the inode tables for the kernel to clear.")
      .optional("fat", &A::fat, "FAT: 12, 16 or 32 bits.");
}

Declaration<A> with_settings(Declaration<A> declaration) {
  return declaration.optional("read-ahead", &A::read_ahead, "The read-ahead, in sectors of 512 bytes.")
      .optional("filesystem-read-ahead", &A::filesystem_read_ahead, "That of the file system.")
      .optional("read-only", &A::read_only, "Refuse writes.")
      .optional("read-write", &A::read_write, "Allow them.");
}

}  // namespace

Dict device_tags(const Strings& arguments) {
  Strings argv{"blkid"};
  extend(argv, arguments);
  return parse_tags(os::run(tool_from(util_linux, argv)).out);
}

bool is_block_device(const std::string& path) { return os::exists(path) && S_ISBLK(os::status(path).value().raw_mode); }

void declare_blockdev(Module& module) {
  with_format_options(module.state("blockdev.formatted", &formatted, "Give a blank device a file system.")
                          .required("name", &A::name, device_doc)
                          .optional("fs_type", &A::type, type_doc)
                          .optional("force", &A::force, force_doc))
      .optional("discard", &A::discard, "Discard the device's blocks first.")
      .example("/dev/sdb1:\n  blockdev.formatted:\n    - fs_type: xfs");
  with_settings(module.state("blockdev.tuned", &tuned, "Set the read-ahead of a device, or make it read-only.")
                    .required("name", &A::name, device_doc))
      .example("/dev/sdb:\n  blockdev.tuned:\n    - read-ahead: 1024");
}

void declare_disk_devices(Module& module) {
  const auto of_device = [&](std::string_view name, auto body, std::string_view doc, std::string_view example) {
    return module.function(name, body, doc).required("device", &A::name, device_doc).example(example);
  };
  module.function("disk.blkid", &blkid, "Return the type, UUID and label of block devices.")
      .optional("device", &A::name, "Only this device.")
      .optional("token", &A::token, "Only those with this tag, as NAME=VALUE.")
      .example("salt '*' disk.blkid token=TYPE=ext4");
  of_device("disk.fstype", &fstype, "Return the type of a device's file system.", "salt '*' disk.fstype /dev/sda1");
  of_device("disk.dump", &dump, "Return the sizes and settings of a device.", "salt '*' disk.dump /dev/sda")
      .optional("args", &A::properties, "Only these, such as getra.");
  with_settings(
      of_device("disk.tune", &tune, "Change settings of a device.", "salt '*' disk.tune /dev/sdb read-ahead=1024"));
  of_device("disk.wipe", &answering<A, &wipe>, "Erase every signature of a device.", "salt '*' disk.wipe /dev/sdb1");
  of_device("disk.resize2fs", &answering<A, &resize2fs>, "Grow an ext file system to the size of its device.",
            "salt '*' disk.resize2fs /dev/sdb1");
  with_format_options(of_device("disk.format", &answering<A, &format_device>, "Make a file system.",
                                "salt '*' disk.format /dev/sdb1 xfs")
                          .optional("fs_type", &A::type, type_doc))
      .optional("force", &A::force, force_doc)
      .optional("discard", &A::discard, "Discard the device's blocks first.");
}

}  // namespace brine::modules
