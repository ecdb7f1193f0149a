#include "modules/lvm/volumes.h"

#include <array>

#include "base/data.h"
#include "base/log.h"
#include "function/registry.h"
#include "modules/shared/packaged_tool.h"
#include "os/files.h"

namespace brine::modules::lvm {
namespace {

using A = Arguments;

constexpr std::string_view package = "lvm2";

struct Listing {
  Dict rows;
  std::string complaint;  // not empty: there may be more
};

Strings columns_of(Kind kind) {
  if (kind == Kind::physical) {
    return split(
        "Physical Volume Device,Volume Group Name,Physical Volume Size (kB),Internal Physical Volume Number,"
        "Physical Volume Status,Physical Volume (not) Allocatable,Current Logical Volumes Here,"
        "Physical Extent Size (kB),Total Physical Extents,Free Physical Extents,Allocated Physical Extents",
        ",");
  }
  if (kind == Kind::group) {
    return split(
        "Volume Group Name,Volume Group Access,Volume Group Status,Internal Volume Group Number,"
        "Maximum Logical Volumes,Current Logical Volumes,Open Logical Volumes,Maximum Logical Volume Size,"
        "Maximum Physical Volumes,Current Physical Volumes,Actual Physical Volumes,Volume Group Size (kB),"
        "Physical Extent Size (kB),Total Physical Extents,Allocated Physical Extents,Free Physical Extents,UUID",
        ",");
  }
  return split(
      "Logical Volume Name,Volume Group Name,Logical Volume Access,Logical Volume Status,"
      "Internal Logical Volume Number,Open Logical Volumes,Logical Volume Size,Current Logical Extents Associated,"
      "Allocated Logical Extents,Allocation Policy,Read Ahead Sectors,Major Device Number,Minor Device Number",
      ",");
}

const Listing& read_listing(Context& context, Kind kind) {
  std::optional<Listing>& known =
      remembered<std::array<std::optional<Listing>, 3>>(context).at(static_cast<std::size_t>(kind));
  if (known) return *known;
  const char* program = kind == Kind::physical ? "pvdisplay" : kind == Kind::group ? "vgdisplay" : "lvdisplay";
  const os::CommandResult result = os::run(tool_from(package, {program, "-c"}));
  known.emplace();
  if (result.status != 0) known->complaint = fmt::format("{} failed: {}", program, complaint_of(result));
  const Strings columns = columns_of(kind);
  for (const std::string& line : split_lines(result.out)) {
    const Strings fields = split(strip(line), ":");
    if (fields.size() < columns.size()) continue;
    Dict row;
    for (std::size_t i = 0; i < columns.size(); ++i) row.set(columns[i], fields[i]);
    known->rows.set(fields.front(), row);
  }
  return *known;
}

/// With -qq, LVM answers its own questions with no.
const char* answers(bool says_yes) { return says_yes ? "--yes" : "-qq"; }

void run(Context& context, const Strings& argv) { make_change(context, tool_from(package, argv)); }

Strings devices_of(const A& args) {
  Strings devices = comma_list(args.devices);
  if (devices.empty()) throw Error("At least one device is required");
  for (const std::string& device : devices) operand(device, "device");
  return devices;
}

/// Runs `argv` on those of the devices that are, or are not yet, physical volumes.
Value run_on_devices(Context& context, const A& args, Strings argv, bool on_volumes) {
  const std::size_t without_devices = argv.size();
  for (const std::string& device : devices_of(args)) {
    if (!on_volumes && !os::exists(device)) throw Error("{} does not exist", device);
    if (find(context, Kind::physical, device).is_none() != on_volumes) {
      argv.push_back(device);
    } else if (!args.overrides) {
      throw Error("{} is {} physical volume", device, on_volumes ? "not a" : "already a");
    }
  }
  if (argv.size() > without_devices) run(context, argv);
  return true;
}

/// `options` as words for the program that creates one of this kind.
Strings option_words(Kind kind, const Dict& options) {
  const Strings switches = split_words(kind == Kind::physical  ? "norestorefile"
                                       : kind == Kind::logical ? "nosync noudevsync ignoremonitoring thin"
                                                               : "");
  const Strings known = split_words(
      kind == Kind::physical
          ? "metadatasize dataalignment dataalignmentoffset pvmetadatacopies metadatacopies metadataignore restorefile "
            "labelsector setphysicalvolumesize"
      : kind == Kind::group
          ? "addtag alloc autobackup clustered maxlogicalvolumes maxphysicalvolumes metadatatype vgmetadatacopies "
            "metadatacopies physicalextentsize zero"
          : "activate chunksize contiguous discards stripes stripesize minor persistent mirrors monitor permission "
            "poolmetadatasize readahead regionsize type virtualsize zero");
  Strings words;
  for (const auto& [name, value] : options) {
    if (value.is_none()) continue;
    if (contains(known, name.str())) {
      extend(words, {"--" + name.str(), !value.is_bool() ? value.str() : value.truthy() ? "y" : "n"});
    } else if (!contains(switches, name.str())) {
      log::warning("'{}' is not an option that Salt hands to LVM, and is passed over", name);
    } else if (value.truthy()) {
      words.push_back("--" + name.str());
    }
  }
  return words;
}

Strings size_words(const A& args) {
  if (args.size.empty() == args.extents.empty()) throw Error("Exactly one of size and extents must be specified");
  if (args.thin_volume && args.size.empty()) throw Error("Thin volume size cannot be specified as extents");
  if (args.size.empty()) return {"-l", args.extents};
  return {args.thin_volume ? "-V" : "-L", args.size};
}

Value resize_with(Context& context, const A& args, const std::string& program, const char* force, const char* done) {
  Strings argv{program, args.force == true ? force : "-qq"};
  if (args.resizes_file_system) argv.emplace_back("--resizefs");
  extend(argv, size_words(args));
  argv.push_back(operand(args.name, "logical volume"));
  run(context, argv);
  return Dict{{"Output from " + program, fmt::format("Logical volume \"{}\" successfully {}.", args.name, done)}};
}

/// Removing a thin pool takes its volumes with it.
void refuse_pool_in_use(const A& args) {
  if (!os::which("lvs")) return;
  for (const std::string& line : split_lines(ask_output(tool(
           {"lvs", "--noheadings", "--separator", ":", "-o", "lv_name,pool_lv", split(args.group, "/").front()})))) {
    if (const Strings fields = split(strip(line), ":"); fields.size() == 2 && fields[1] == args.name)
      throw Error("{} is the pool of the volume {}; remove that first", args.name, fields[0]);
  }
}

Dict version_facts() {
  Dict facts;
  for (const std::string& line : split_lines(os::run(tool_from(package, {"lvm", "version"})).out)) {
    if (const Strings parts = split(line, ":", 1); parts.size() == 2) facts.set(strip(parts[0]), strip(parts[1]));
  }
  return facts;
}

Value version(Context&, const NoArgs&) { return version_facts().get("LVM version"); }
Value fullversion(Context&, const NoArgs&) { return version_facts(); }
Value lvextend(Context& context, const A& args) { return resize_with(context, args, "lvextend", "--yes", "extended"); }

Value pvresize(Context& context, const A& args) {
  return run_on_devices(context, args, {"pvresize", answers(args.force.value_or(true))}, true);
}

template <Kind kind>
Value display(Context& context, const A& args) {
  const Value one = args.name.empty() ? Value() : find(context, kind, args.name);
  Dict rows;
  for (auto [key, row] : listing(context, kind)) {
    const bool is_in_group = kind == Kind::logical && row["Volume Group Name"] == Value(args.name);
    if (!args.name.empty() && row != one && !is_in_group) continue;
    if (args.real) {
      key = os::real_path(key.str());
      row.edit_dict().set("Real Physical Volume Device", key);
    }
    rows.set(key, row);
  }
  return rows;
}

Value described(Context& context, Kind kind, const std::string& key, const char* program, const std::string& said) {
  return Dict{{key, find(context, kind, key)}, {fmt::format("Output from {}", program), said}};
}

}  // namespace

const Dict& listing(Context& context, Kind kind) { return read_listing(context, kind).rows; }

Value find(Context& context, Kind kind, const std::string& name) {
  const Listing& known = read_listing(context, kind);
  if (const Value* row = known.rows.find(kind == Kind::group || name.starts_with('/') ? name : "/dev/" + name))
    return *row;
  for (const auto& [key, row] : known.rows) {
    if (kind != Kind::group && os::real_path(key.str()) == os::real_path(name)) return row;
  }
  if (!known.complaint.empty()) throw Error("Cannot tell whether {} exists. {}", name, known.complaint);
  return {};
}

std::string path_of(const std::string& group, const std::string& name) {
  return fmt::format("/dev/{}/{}", split(operand(group, "vgname"), "/").front(), operand(name, "logical volume"));
}

Value pvcreate(Context& context, const A& args) {
  Strings argv{"pvcreate", answers(args.force == true)};
  extend(argv, option_words(Kind::physical, args.options));
  return run_on_devices(context, args, argv, false);
}

Value pvremove(Context& context, const A& args) {
  return run_on_devices(context, args, {"pvremove", answers(args.force.value_or(true))}, true);
}

Value vgcreate(Context& context, const A& args) {
  Strings argv{"vgcreate", operand(args.name, "volume group")};
  extend(argv, devices_of(args));
  argv.emplace_back(answers(args.force == true));
  extend(argv, option_words(Kind::group, args.options));
  run(context, argv);
  return described(context, Kind::group, args.name, "vgcreate",
                   fmt::format("Volume group \"{}\" successfully created", args.name));
}

Value vgextend(Context& context, const A& args) {
  Strings argv{"vgextend", operand(args.name, "volume group"), answers(args.force == true)};
  extend(argv, devices_of(args));
  run(context, argv);
  return Dict{{"Output from vgextend", fmt::format("Volume group \"{}\" successfully extended", args.name)}};
}

Value vgremove(Context& context, const A& args) {
  run(context, {"vgremove", operand(args.name, "volume group"), answers(args.force.value_or(true))});
  return fmt::format("Volume group \"{}\" successfully removed", args.name);
}

Value lvcreate(Context& context, const A& args) {
  if (args.thin_volume && args.thin_pool) throw Error("Please set only one of thinvolume or thinpool to True");
  const std::string path = path_of(args.group, args.name);
  Strings argv{"lvcreate"};
  if (args.thin_volume) argv.emplace_back("--thin");
  extend(argv, {args.thin_pool ? "--thinpool" : "-n", args.name});
  extend(argv, args.snapshot.empty() ? Strings{args.group} : Strings{"-s", args.group + "/" + args.snapshot});
  extend(argv, size_words(args));
  for (const std::string& device : split_words(args.physical_volumes)) argv.push_back(operand(device, "device"));
  extend(argv, option_words(Kind::logical, args.options));
  argv.emplace_back(answers(args.force == true));
  run(context, argv);
  return described(context, Kind::logical, path, "lvcreate", fmt::format("Logical volume \"{}\" created.", args.name));
}

Value lvremove(Context& context, const A& args) {
  // Given a group alone, lvremove would take every volume of it.
  const std::string volume = path_of(args.group, args.name).substr(std::string_view("/dev/").size());
  if (contains(args.name, "/")) throw Error("The name of a logical volume has no '/': {}", args.name);
  refuse_pool_in_use(args);
  run(context, {"lvremove", volume, answers(args.force.value_or(true))});
  return fmt::format("Logical volume \"{}\" successfully removed", args.name);
}

Value lvresize(Context& context, const A& args) { return resize_with(context, args, "lvresize", "--force", "resized"); }

Declaration<A> with_volume_options(Declaration<A> declaration) {
  return declaration.optional("size", &A::size, "The size, such as 10G; in MiB without a unit.")
      .optional("extents", &A::extents, "The size in extents, or a share such as 100%FREE.")
      .optional("snapshot", &A::snapshot,
                "For the function, the origin. For the state, the snapshot to make of `name`.")
      .optional("pv", &A::physical_volumes, "The physical volumes to take the space from.")
      .optional("thinvolume", &A::thin_volume, "Make a thin volume; `vgname` is then GROUP/POOL.")
      .optional("thinpool", &A::thin_pool, "Make a thin pool.")
      .optional("force", &A::force, "Answer yes when LVM asks, and allow the volume to shrink.");
}

}  // namespace brine::modules::lvm

namespace brine::modules {

void declare_lvm_functions(Module& module) {
  using namespace lvm;
  const std::string_view devices_doc = "The devices, as a list or joined by commas.";
  const std::string_view group_doc = "The volume group.";
  const std::string_view volume_doc = "The logical volume.";
  const std::string_view quiet_doc = "What is missing is never logged.";
  const auto of_devices = [&](std::string_view name, auto body, std::string_view doc, std::string_view example) {
    return module.function(name, body, doc)
        .required("devices", &A::devices, devices_doc)
        .optional("override", &A::overrides, "Pass over a device that there is nothing to do to.")
        .optional("force", &A::force, force_doc)
        .example(example);
  };
  const auto of_group = [&](std::string_view name, auto body, std::string_view doc, std::string_view example) {
    return module.function(name, body, doc)
        .required("vgname", &A::name, group_doc)
        .required("devices", &A::devices, devices_doc)
        .optional("force", &A::force, force_doc)
        .example(example);
  };
  const auto of_size = [&](std::string_view name, auto body, std::string_view doc, std::string_view example) {
    module.function(name, body, doc)
        .optional("size", &A::size, "The size, or a change such as +1G.")
        .optional("lvpath", &A::name, "The path of the volume.")
        .optional("extents", &A::extents, "The same in extents.")
        .optional("force", &A::force, force_doc)
        .optional("resizefs", &A::resizes_file_system, "Resize its file system too.")
        .example(example);
  };
  module.function("lvm.version", &lvm::version, "Return the version of LVM.").example("salt '*' lvm.version");
  module.function("lvm.fullversion", &fullversion, "Return those of its library and driver too.")
      .example("salt '*' lvm.fullversion");
  module.function("lvm.pvdisplay", &display<Kind::physical>, "Return the physical volumes.")
      .optional("pvname", &A::name, "Only this one.")
      .optional("real", &A::real, "Name them by their real paths.")
      .inert({"quiet"}, quiet_doc)
      .example("salt '*' lvm.pvdisplay");
  module.function("lvm.vgdisplay", &display<Kind::group>, "Return the volume groups.")
      .optional("vgname", &A::name, "Only this one.")
      .inert({"quiet"}, quiet_doc)
      .example("salt '*' lvm.vgdisplay");
  module.function("lvm.lvdisplay", &display<Kind::logical>, "Return the logical volumes.")
      .optional("lvname", &A::name, "Only this one, or those of this group.")
      .inert({"quiet"}, quiet_doc)
      .example("salt '*' lvm.lvdisplay /dev/data/db");
  of_devices("lvm.pvcreate", &pvcreate, "Make physical volumes.", "salt '*' lvm.pvcreate /dev/sdb")
      .keywords("kwargs", &A::options, options_doc);
  of_devices("lvm.pvremove", &pvremove, "Remove physical volumes.", "salt '*' lvm.pvremove /dev/sdb");
  of_devices("lvm.pvresize", &pvresize, "Fit physical volumes to their devices.", "salt '*' lvm.pvresize /dev/sdb");
  of_group("lvm.vgcreate", &vgcreate, "Make a volume group.", "salt '*' lvm.vgcreate data /dev/sdb")
      .keywords("kwargs", &A::options, options_doc);
  of_group("lvm.vgextend", &vgextend, "Add devices to a volume group.", "salt '*' lvm.vgextend data /dev/sdc");
  module.function("lvm.vgremove", &vgremove, "Remove a volume group, with its volumes.")
      .required("vgname", &A::name, group_doc)
      .optional("force", &A::force, force_doc)
      .example("salt '*' lvm.vgremove data");
  with_volume_options(module.function("lvm.lvcreate", &lvcreate, "Make a logical volume.")
                          .required("lvname", &A::name, volume_doc)
                          .required("vgname", &A::group, group_doc))
      .keywords("kwargs", &A::options, options_doc)
      .example("salt '*' lvm.lvcreate db data size=10G");
  module.function("lvm.lvremove", &lvremove, "Remove a logical volume.")
      .required("lvname", &A::name, volume_doc)
      .required("vgname", &A::group, group_doc)
      .optional("force", &A::force, force_doc)
      .example("salt '*' lvm.lvremove db data");
  of_size("lvm.lvresize", &lvresize, "Resize a logical volume.", "salt '*' lvm.lvresize 20G /dev/data/db");
  of_size("lvm.lvextend", &lvextend, "Grow a logical volume.", "salt '*' lvm.lvextend +1G /dev/data/db");
}

}  // namespace brine::modules
