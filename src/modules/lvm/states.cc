#include <cmath>

#include "base/data.h"
#include "base/regex.h"
#include "function/registry.h"
#include "modules/lvm/volumes.h"
#include "modules/shared/packaged_tool.h"

namespace brine::modules {
namespace {

using A = lvm::Arguments;
using lvm::Kind;
using Action = Value (*)(Context&, const A&);

std::string title_of(Kind kind, const std::string& name) {
  return (kind == Kind::physical ? "Physical Volume "
          : kind == Kind::group  ? "Volume Group "
                                 : "Logical Volume ") +
         name;
}

/// A change, by Salt's word for it in `changes`: created, removed or resized.
struct Work {
  Kind kind;
  std::string key;
  Action action;
  A args;

  std::string would() const { return fmt::format("{} is set to be {}", title_of(kind, args.name), key); }

  Plan plan(Context& context) const {
    const std::string did = to_upper(key.substr(0, 1)) + key.substr(1) + " " + title_of(kind, args.name);
    return Plan::of(would(), did, {.apply = [&context, work = *this](Outcome& outcome) {
                      outcome.changes.set(work.key, work.action(context, work.args));
                    }});
  }
};

/// Does `work` when the thing is missing, or, for a removal, when it is there.
Plan plan_existence(Context& context, const Work& work, const std::string& name, const char* as_wanted) {
  return plan_with_tool(context, {.would = work.would()}, [&context, work, name, as_wanted] {
    if (lvm::find(context, work.kind, name).is_none() == (work.key == "created")) return work.plan(context);
    return Plan::nothing(fmt::format("{} {}", title_of(work.kind, work.args.name), as_wanted));
  });
}

A as_device(A args) {
  args.devices = List{args.name};
  return args;
}

Plan pv_present(Context& context, const A& args) {
  return plan_existence(context, {Kind::physical, "created", &lvm::pvcreate, as_device(args)}, args.name,
                        "already present");
}

Plan pv_absent(Context& context, const A& args) {
  return plan_existence(context, {Kind::physical, "removed", &lvm::pvremove, as_device(args)}, args.name,
                        "does not exist");
}

void add_to_group(Context& context, const A& args, const std::string& device) {
  if (lvm::find(context, Kind::physical, device).is_none()) throw Error("pv {} is not present", device);
  lvm::vgextend(context, {.name = args.name, .devices = List{device}});
}

Plan plan_members(Context& context, const A& args) {
  Plan plan = Plan::nothing(title_of(Kind::group, args.name) + " already present");
  for (const std::string& device : comma_list(args.devices)) {
    const Value volume = lvm::find(context, Kind::physical, device);
    const std::string group = volume.is_none() ? "" : volume["Volume Group Name"].str();
    if (group == args.name) {
      for (std::string* comment : {&plan.would, &plan.did})
        *comment += fmt::format("\n{} is part of Volume Group", device);
      continue;
    }
    if (!group.empty() && !group.starts_with("#orphans")) throw Error("{} is part of {}", device, group);
    plan.would += fmt::format("\n{} is set to be added", device);
    plan.steps.push_back({.changes = {{device, "added to " + args.name}},
                          .apply = [&context, &args, device](Outcome&) { add_to_group(context, args, device); }});
  }
  return plan;
}

Plan vg_present(Context& context, const A& args) {
  const Work creation{Kind::group, "created", &lvm::vgcreate, args};
  return plan_with_tool(context, {.would = creation.would()}, [&context, &args, creation] {
    return lvm::find(context, Kind::group, args.name).is_none() ? creation.plan(context) : plan_members(context, args);
  });
}

Plan vg_absent(Context& context, const A& args) {
  Plan plan = plan_existence(context, {Kind::group, "removed", &lvm::vgremove, args}, args.name, "already absent");
  if (plan.steps.empty() || plan.rehearse) return plan;
  for (const auto& [path, volume] : lvm::listing(context, Kind::logical)) {
    if (volume["Volume Group Name"] == Value(args.name)) plan.warnings.push_back(fmt::format("{} goes with it", path));
  }
  return plan;
}

/// LVM's units are powers of two in either case. A relative size would never come to rest.
double bytes_of(const std::string& size) {
  constexpr double sector = 512;
  static const Regex form(R"((\d+(?:\.\d+)?)(?:([kmgtpe])(?:i?b)?|([bs]))?)", {.ignore_case = true});
  const auto match = form.full_match(size);
  if (!match) throw Error("Size {} is invalid.", size);
  const double number = parse_float((*match)[1]).value_or(0);
  if (!(*match)[3].empty()) return to_lower((*match)[3]) == "s" ? number * sector : number;
  const std::size_t power = std::string_view("kmgtpe").find((*match)[2].empty() ? "m" : to_lower((*match)[2])) + 1;
  return std::ldexp(number, 10 * static_cast<int>(power));
}

std::int64_t number_in(const Value& row, std::string_view column) {
  const auto number = parse_int(row[column].str());
  if (!number) throw Error("LVM gave no number for '{}'", column);
  return *number;
}

std::int64_t wanted_extents(Context& context, const A& args, const Value& volume) {
  if (args.size.empty()) return parse_int(args.extents).value_or(0);
  const Value group = lvm::find(context, Kind::group, volume["Volume Group Name"].str());
  const auto extent_bytes = static_cast<double>(number_in(group, "Physical Extent Size (kB)") * 1024);
  return static_cast<std::int64_t>(std::ceil(bytes_of(args.size) / extent_bytes));
}

Value resize(Context& context, const A& args) {
  A by_path = args;
  by_path.name = lvm::path_of(args.group, args.name);
  by_path.thin_volume = false;
  return lvm::lvresize(context, by_path);
}

Plan plan_size(Context& context, const A& args, const Value& volume) {
  const std::string present = title_of(Kind::logical, args.name) + " already present";
  if (contains(args.extents, "%")) return Plan::nothing(fmt::format("{}, {} won't be resized.", present, args.extents));
  if (args.size.empty() && args.extents.empty()) return Plan::nothing(present);
  const std::int64_t surplus =
      number_in(volume, "Current Logical Extents Associated") - wanted_extents(context, args, volume);
  // LVM rounds a size up until every stripe has as many extents.
  if (surplus >= 0 && surplus < parse_int(args.options.get("stripes").str()).value_or(1)) return Plan::nothing(present);
  if (surplus > 0 && args.force != true) throw Error("To reduce a Logical Volume option 'force' must be True.");
  return Work{Kind::logical, "resized", &resize, args}.plan(context);
}

Plan lv_present(Context& context, const A& given) {
  if (!given.size.empty() && !given.extents.empty()) throw Error("Only one of extents or size can be specified.");
  if (!given.size.empty()) bytes_of(given.size);
  if (!given.extents.empty() && !Regex(R"(\+?\d+%\w+|[1-9]\d{0,17})").full_match(given.extents))
    throw Error("Extents {} are invalid.", given.extents);
  A args = given;
  if (!args.snapshot.empty()) std::swap(args.name, args.snapshot);
  const Work creation{Kind::logical, "created", &lvm::lvcreate, args};
  return plan_with_tool(context, {.would = creation.would()},
                        [&context, creation, path = lvm::path_of(args.group, args.name)] {
                          const Value volume = lvm::find(context, Kind::logical, path);
                          return volume.is_none() ? creation.plan(context) : plan_size(context, creation.args, volume);
                        });
}

Plan lv_absent(Context& context, const A& args) {
  return plan_existence(context, {Kind::logical, "removed", &lvm::lvremove, args}, lvm::path_of(args.group, args.name),
                        "already absent");
}

}  // namespace

void declare_lvm_states(Module& module) {
  const std::string_view group_doc = "The volume group.";
  const std::string_view volume_doc = "The logical volume.";
  module.state("lvm.pv_present", &pv_present, "Make a blank device a physical volume.")
      .required("name", &A::name, "The device.")
      .optional("force", &A::force, lvm::force_doc)
      .keywords("kwargs", &A::options, lvm::options_doc)
      .example("/dev/sdb:\n  lvm.pv_present");
  module.state("lvm.pv_absent", &pv_absent, "Remove a physical volume that no group uses.")
      .required("name", &A::name, "The device.")
      .example("/dev/sdb:\n  lvm.pv_absent");
  module.state("lvm.vg_present", &vg_present, "Have a volume group that includes these devices.")
      .required("name", &A::name, group_doc)
      .optional("devices", &A::devices, "The devices, as a list or joined by commas.")
      .optional("force", &A::force, lvm::force_doc)
      .keywords("kwargs", &A::options, lvm::options_doc)
      .example("data:\n  lvm.vg_present:\n    - devices: /dev/sdb");
  module.state("lvm.vg_absent", &vg_absent, "Remove a volume group, with its volumes.")
      .required("name", &A::name, group_doc)
      .example("data:\n  lvm.vg_absent");
  lvm::with_volume_options(module.state("lvm.lv_present", &lv_present, "Have a logical volume of this size.")
                               .required("name", &A::name, volume_doc)
                               .optional("vgname", &A::group, group_doc))
      .optional("resizefs", &A::resizes_file_system, "Resize its file system with it.")
      .keywords("kwargs", &A::options, lvm::options_doc)
      .example("db:\n  lvm.lv_present:\n    - vgname: data\n    - size: 10G");
  module.state("lvm.lv_absent", &lv_absent, "Remove a logical volume.")
      .required("name", &A::name, volume_doc)
      .optional("vgname", &A::group, group_doc)
      .example("db:\n  lvm.lv_absent:\n    - vgname: data");
}

}  // namespace brine::modules
