#include "function/registry.h"
#include "modules/docker/engine.h"

namespace brine::modules {
namespace docker {
namespace {

struct VolumeArgs {
  std::string name;
  std::optional<std::string> driver;
  Value driver_opts;
  Dict filters;
  bool force = false;
};

using A = VolumeArgs;

Value volumes(Context& context, const A& args) {
  return Engine(context).get("/volumes", {{"filters", filters_of(args.filters)}});
}
Value inspect(Context& context, const A& args) { return Engine(context).get(volume_path(args.name)); }

Value create(Context& context, const A& args) {
  const Value options = args.driver_opts.is_none() ? Value() : Value(text_pairs_of(args.driver_opts));
  return Engine(context).post("/volumes/create", {},
                              Dict{{"Name", args.name}, {"Driver", args.driver.value_or("")}, {"DriverOpts", options}});
}

Value remove(Context& context, const A& args) {
  Engine(context, 0).remove(volume_path(args.name));
  return true;
}

Plan present(Context& context, const A& args) {
  const std::string would_create = fmt::format("The volume '{}' will be created", args.name);
  return plan_with_tool(context, {.would = would_create}, [&context, &args, would_create] {
    const auto volume = Engine(context).find(volume_path(args.name));
    const std::string driver = volume ? (*volume)["Driver"].str() : "";
    // The engine names a plugin with its tag.
    if (volume && (!args.driver || driver == *args.driver || driver == *args.driver + ":latest")) {
      return Plan::nothing(fmt::format("Volume '{}' already exists.", args.name));
    }
    if (volume && !args.force) {
      throw Error("Driver for existing volume '{}' ('{}') does not match specified driver ('{}') and force is False",
                  args.name, driver, *args.driver);
    }
    return Plan::of(volume ? fmt::format("The volume '{}' will be replaced with a new one using the driver '{}'",
                                         args.name, *args.driver)
                           : would_create,
                    "", {.apply = [&context, &args, replaces = volume.has_value()](Outcome& outcome) {
                      if (replaces) outcome.changes.set("removed", remove(context, args));
                      Value created = create(context, args);
                      // The options of a network share hold its password.
                      if (created["Options"].truthy())
                        created.edit_dict().set("Options", without_secrets(created["Options"]));
                      outcome.changes.set("created", created);
                    }});
  });
}

Plan absent(Context& context, const A& args) {
  return plan_absent(context, [&] { return Engine(context).find(volume_path(args.name)).has_value(); },
                     fmt::format("Volume '{}' already absent", args.name),
                     {.would = fmt::format("The volume '{}' will be removed", args.name),
                      .changes = {{"removed", true}},
                      .make = [&] { remove(context, args); }});
}

Declaration<A> named(Declaration<A> declaration) { return declaration.required("name", &A::name, "The volume."); }

Declaration<A> with_driver(Declaration<A> declaration) {
  return named(declaration)
      .optional("driver", &A::driver, "Its driver.")
      .optional("driver_opts", &A::driver_opts, "The driver's options, for a new volume.");
}

}  // namespace
}  // namespace docker

void declare_docker_volumes(Module& module) {
  using namespace docker;
  module.function("docker.volumes", &volumes, "Describe the volumes.")
      .optional("filters", &A::filters, "Such as {dangling: True}.");
  named(module.function("docker.inspect_volume", &inspect, "Describe a volume."));
  with_driver(module.function("docker.create_volume", &create, "Create a volume."));
  named(module.function("docker.remove_volume", &remove, "Remove a volume and its data."));
}

void declare_docker_volume(Module& module) {
  using namespace docker;
  with_driver(module.state("docker_volume.present", &present, "Have a volume."))
      .optional("force", &A::force, "Replace one that has another driver, which loses its data.")
      .example("data:\n  docker_volume.present");
  named(module.state("docker_volume.absent", &absent, "Remove a volume and its data."))
      .inert({"driver"}, "Salt does not use it either.")
      .example("data:\n  docker_volume.absent");
}

}  // namespace brine::modules
