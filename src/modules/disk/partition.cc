#include "base/regex.h"
#include "function/registry.h"
#include "modules/disk/devices.h"
#include "modules/shared/packaged_tool.h"

namespace brine::modules {
namespace {

struct PartitionArgs {
  std::string path;
  Strings paths;
  std::int64_t number = 0;
  std::string kind;
  std::string type;
  std::string start;
  std::string end;
  std::string unit;
  std::string flag;
  Value state;
  std::string label;
};

using A = PartitionArgs;

const std::string& checked_device(const std::string& path) {
  if (!is_block_device(operand(path, "device"))) throw Error("Invalid device passed to partition module.");
  return path;
}

/// parted splits its arguments into words again, and takes those that are left over for further commands.
const std::string& word(const std::string& text, std::string_view what, std::string_view form = R"([\w+.()-]+)") {
  if (!Regex(form).full_match(text)) throw Error("Invalid {} passed to partition module: '{}'", what, text);
  return text;
}

const std::string& boundary(const std::string& text) { return word(text, "boundary", R"(-?[\d.,]+[A-Za-z%]{0,7})"); }
std::string number_of(const A& args) { return std::to_string(args.number); }

/// YAML reads on and off as booleans.
std::string state_of(const A& args) {
  if (args.state.is_bool()) return args.state.truthy() ? "on" : "off";
  return word(args.state.str(), "state", "on|off");
}

os::Command parted(const A& args, const Strings& words) {
  Strings argv{"parted", "-m", "-s", "--", checked_device(args.path)};
  extend(argv, words);
  return tool_from("parted", argv);
}

Value change(Context& context, const A& args, const Strings& words) {
  return split_lines(make_change(context, parted(args, words)));
}

/// A line of parted's machine-readable output, in which "\" escapes a colon.
Dict record(std::string_view line, const Strings& names) {
  Strings fields(1);
  if (line.ends_with(';')) line.remove_suffix(1);
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line[i] == ':') {
      fields.emplace_back();
      continue;
    }
    if (line[i] == '\\' && i + 1 < line.size()) ++i;
    fields.back() += line[i];
  }
  Dict facts;
  for (std::size_t i = 0; i < names.size() && i < fields.size(); ++i) facts.set(names[i], fields[i]);
  return facts;
}

Value list(Context&, const A& args) {
  // For a disk without a label parted fails, and still describes the disk.
  const os::CommandResult result = os::run(
      parted(args, args.unit.empty() ? Strings{"print"} : Strings{"unit", word(args.unit, "unit", "\\w+|%"), "print"}));
  Strings lines = split_lines(to_valid_utf8(result.out));
  std::erase_if(lines, [](const std::string& line) { return !contains(line, ":") || !line.ends_with(';'); });
  if (lines.empty()) throw Error("parted failed: {}", complaint_of(result));
  Strings columns{"number", "start", "end", "size", "file system", "name", "flags"};
  if (args.unit == "chs") std::erase(columns, "size");
  Dict partitions;
  for (std::size_t i = 1; i < lines.size(); ++i) {
    const Dict partition = record(lines[i], columns);
    partitions.set(partition.get("number"), partition);
  }
  return Dict{{"info", record(lines.front(), {"disk", "size", "interface", "logical sector", "physical sector",
                                              "partition table", "model", "disk flags"})},
              {"partitions", partitions}};
}

Value make_label(Context& context, const A& args) {
  return change(context, args, {"mklabel", word(args.kind, "label_type")});
}

Value make_partition(Context& context, const A& args) {
  Strings words{"mkpart", word(args.kind, "part_type", "primary|logical|extended")};
  if (!args.type.empty()) words.push_back(word(args.type, "fs_type"));
  extend(words, {boundary(args.start), boundary(args.end)});
  return change(context, args, words);
}

Value set_name(Context& context, const A& args) {
  return change(context, args, {"name", number_of(args), "'" + word(args.label, "name", R"([\w -]+)") + "'"});
}

Value remove_partition(Context& context, const A& args) { return change(context, args, {"rm", number_of(args)}); }
Value rescue(Context& context, const A& args) {
  return change(context, args, {"rescue", boundary(args.start), boundary(args.end)});
}
Value set_flag(Context& context, const A& args) {
  return change(context, args, {"set", number_of(args), word(args.flag, "flag"), state_of(args)});
}
Value toggle_flag(Context& context, const A& args) {
  return change(context, args, {"toggle", number_of(args), word(args.flag, "flag")});
}
Value set_disk_flag(Context& context, const A& args) {
  return change(context, args, {"disk_set", word(args.flag, "flag"), state_of(args)});
}
Value toggle_disk_flag(Context& context, const A& args) {
  return change(context, args, {"disk_toggle", word(args.flag, "flag")});
}

/// In a script, parted answers only by its status.
Value align_check(Context&, const A& args) {
  const os::CommandResult result =
      os::run(parted(args, {"align-check", word(args.kind, "part_type", "minimal|optimal"), number_of(args)}));
  if (!strip(result.err).empty()) throw Error("parted failed: {}", complaint_of(result));
  return Strings{fmt::format("{} {}aligned", args.number, result.status == 0 ? "" : "not ")};
}

Value get_id(Context&, const A& args) {
  return split_words(
      ask_output(tool_from("fdisk", {"sfdisk", "--part-type", checked_device(args.path), number_of(args)})));
}

Value set_id(Context& context, const A& args) {
  return split_lines(make_change(context, tool_from("fdisk", {"sfdisk", "--part-type", checked_device(args.path),
                                                              number_of(args), operand(args.type, "system_id")})));
}

Value system_types(Context&, const NoArgs&) {
  Dict types;
  for (const std::string& line : split_lines(ask_output(tool_from("fdisk", {"sfdisk", "-T"})))) {
    if (const Strings words = split_words(line); words.size() > 1 && words[0] != "Id") types.set(words[0], words[1]);
  }
  return types;
}

Value make_file_system(Context& context, const A& args) {
  const std::string program = args.type == "linux-swap" ? "mkswap" : "mkfs." + to_lower(word(args.type, "fs_type"));
  return split_lines(
      make_change(context, tool_from("the tools of " + args.type, {program, checked_device(args.path)})));
}

Value probe(Context& context, const A& args) {
  Strings argv{"partprobe", "--"};
  for (const std::string& path : args.paths) argv.push_back(checked_device(path));
  return split_lines(make_change(context, tool_from("parted", argv)));
}

Value exists(Context&, const A& args) { return is_block_device(args.path); }

/// Without RAM disks, loop devices and optical drives, which have these major numbers.
Value block_devices(Context&, const NoArgs&) {
  return split_words(ask_output(tool_from("util-linux", {"lsblk", "-n", "-d", "-o", "KNAME", "-e", "1,7,11"})));
}

}  // namespace

void declare_partition(Module& module) {
  const auto of_disk = [&](std::string_view name, auto body, std::string_view doc, std::string_view example) {
    return module.function(name, body, doc).required("device", &A::path, "The device.").example(example);
  };
  const std::string_view number_doc = "The number of the partition.";
  const std::string_view flag_doc = "The flag, as parted names it.";
  const std::string_view start_doc = "Where it starts, such as 1MiB or 0%.";
  const std::string_view end_doc = "Where it ends.";
  of_disk("partition.list", &list, "Return a disk's partition table.", "salt '*' partition.list /dev/sda")
      .optional("unit", &A::unit, "The unit of sizes, such as s or GiB.");
  of_disk("partition.mklabel", &make_label, "Write an empty partition table over the one that a disk has.",
          "salt '*' partition.mklabel /dev/sdb gpt")
      .required("label_type", &A::kind, "Such as gpt or msdos.");
  of_disk("partition.mkpart", &make_partition, "Add a partition.",
          "salt '*' partition.mkpart /dev/sdb primary start=0% end=100%")
      .required("part_type", &A::kind, "primary, logical or extended.")
      .optional("fs_type", &A::type, "The file system that it is meant for.")
      .optional("start", &A::start, start_doc)
      .optional("end", &A::end, end_doc);
  module.function_alias("partition.mkpartfs", "partition.mkpart");
  of_disk("partition.rm", &remove_partition, "Remove a partition.", "salt '*' partition.rm /dev/sdb 2")
      .required("minor", &A::number, number_doc);
  of_disk("partition.name", &set_name, "Name a partition.", "salt '*' partition.name /dev/sdb 1 data")
      .required("partition", &A::number, number_doc)
      .required("name", &A::label, "The name.");
  of_disk("partition.rescue", &rescue, "Look for a lost partition.", "salt '*' partition.rescue /dev/sdb 0 8056")
      .required("start", &A::start, start_doc)
      .required("end", &A::end, end_doc);
  of_disk("partition.set", &set_flag, "Set a flag of a partition.", "salt '*' partition.set /dev/sdb 1 boot on")
      .required("minor", &A::number, number_doc)
      .required("flag", &A::flag, flag_doc)
      .required("state", &A::state, "on or off.");
  of_disk("partition.toggle", &toggle_flag, "Turn a flag of a partition over.",
          "salt '*' partition.toggle /dev/sdb 1 boot")
      .required("partition", &A::number, number_doc)
      .required("flag", &A::flag, flag_doc);
  of_disk("partition.disk_set", &set_disk_flag, "Set a flag of a disk.",
          "salt '*' partition.disk_set /dev/sdb pmbr_boot on")
      .required("flag", &A::flag, flag_doc)
      .required("state", &A::state, "on or off.");
  of_disk("partition.disk_toggle", &toggle_disk_flag, "Turn a flag of a disk over.",
          "salt '*' partition.disk_toggle /dev/sdb pmbr_boot")
      .required("flag", &A::flag, flag_doc);
  of_disk("partition.align_check", &align_check, "Say whether a partition is aligned.",
          "salt '*' partition.align_check /dev/sda optimal 1")
      .required("part_type", &A::kind, "minimal or optimal.")
      .required("partition", &A::number, number_doc);
  of_disk("partition.get_id", &get_id, "Return the type of a partition.", "salt '*' partition.get_id /dev/sda 1")
      .required("minor", &A::number, number_doc);
  of_disk("partition.set_id", &set_id, "Set the type of a partition.", "salt '*' partition.set_id /dev/sdb 1 8e")
      .required("minor", &A::number, number_doc)
      .required("system_id", &A::type, "The type, as sfdisk takes it.");
  of_disk("partition.mkfs", &make_file_system, "Make a file system, over whatever a partition holds.",
          "salt '*' partition.mkfs /dev/sdb1 ext4")
      .required("fs_type", &A::type, "Its type, or linux-swap.");
  module.function("partition.exists", &exists, "Return whether a block device exists.")
      .optional("device", &A::path, "The device.")
      .example("salt '*' partition.exists /dev/sdb1");
  module.function("partition.probe", &probe, "Have the kernel read partition tables again.")
      .rest("devices", &A::paths, "The disks; all by default.")
      .example("salt '*' partition.probe /dev/sdb");
  module.function("partition.system_types", &system_types, "Return the types that a partition may have.")
      .example("salt '*' partition.system_types");
  module.function("partition.get_block_device", &block_devices, "Return the names of the disks.")
      .example("salt '*' partition.get_block_device");
}

}  // namespace brine::modules
