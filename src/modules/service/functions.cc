#include "base/text.h"
#include "function/registry.h"
#include "modules/service/manager.h"
#include "modules/shared/answer.h"
#include "modules/shared/tool.h"

namespace brine::modules {
namespace {

using Boot = ServiceManager::Boot;

struct ServiceArgs {
  std::string name;
  std::string signature;
  bool no_block = false;
  bool unmask = false;
  bool unmask_runtime = false;
  bool runtime = false;
};

/// As in Salt, a failure is an error under systemd and False with init scripts.
template <class Work>
Value succeeds(Context& context, const ServiceArgs& args, Work work) {
  const auto manager = service_manager(context, operand(args.name, "service name"));
  if (args.unmask) set_service_masked(context, args.name, false, false);
  if (args.unmask_runtime) set_service_masked(context, args.name, false, true);
  if (!manager->tracks_processes()) return answer(context, [&] { work(*manager); });
  work(*manager);
  return true;
}

Value act(Context& context, const ServiceArgs& args, const char* action) {
  return succeeds(context, args, [&](ServiceManager& manager) {
    act_on_service(context, manager, action, args.name, !args.no_block, args.signature);
  });
}

Value start(Context& context, const ServiceArgs& args) { return act(context, args, "start"); }
Value stop(Context& context, const ServiceArgs& args) { return act(context, args, "stop"); }
Value restart(Context& context, const ServiceArgs& args) { return act(context, args, "restart"); }
Value reload(Context& context, const ServiceArgs& args) { return act(context, args, "reload"); }
Value force_reload(Context& context, const ServiceArgs& args) { return act(context, args, "force-reload"); }

template <bool enabled>
Value set_enabled(Context& context, const ServiceArgs& args) {
  return succeeds(context, args,
                  [&](ServiceManager& manager) { set_service_enabled(context, manager, args.name, enabled); });
}

template <bool enabled>
Value has_setting(Context& context, const ServiceArgs& args) {
  return (service_manager(context, args.name)->boot_setting(args.name) != Boot::disabled) == enabled;
}

template <bool available>
Value has_presence(Context& context, const ServiceArgs& args) {
  return service_manager(context, args.name)->is_available(args.name) == available;
}

Value status(Context& context, const ServiceArgs& args) {
  const auto manager = service_manager(context, args.name);
  if (!has_glob_characters(args.name)) return service_is_running(*manager, args.name, args.signature);
  Dict running;
  for (const std::string& name : manager->all()) {
    if (glob_match(args.name, name) && !name.ends_with('@')) running.set(name, manager->is_running(name));
  }
  return running;
}

Value get_all(Context& context, const NoArgs&) { return service_manager(context, "")->all(); }
Value get_static(Context&, const NoArgs&) { return units_in_state("static"); }
Value offline(Context&, const NoArgs&) { return services_are_offline(); }

template <Boot setting>
Value get_with_setting(Context& context, const NoArgs&) {
  const auto manager = service_manager(context, "");
  if (manager->tracks_processes()) return units_in_state(setting == Boot::enabled ? "enabled" : "disabled");
  Strings names = manager->all();
  std::erase_if(names, [&](const std::string& name) { return manager->boot_setting(name) != setting; });
  return names;
}

Value get_running(Context& context, const NoArgs&) {
  Strings names;
  if (!systemd_is_running()) {
    const auto manager = service_manager(context, "");
    names = manager->all();
    std::erase_if(names, [&](const std::string& name) { return !manager->is_running(name); });
    return names;
  }
  for (const std::string& line : split_lines(
           ask_output(tool({"systemctl", "list-units", "--state=running", "--no-legend", "--plain", "--full"})))) {
    const std::string unit = line.substr(0, line.find(' '));
    names.push_back(unit.ends_with(".service") ? unit.substr(0, unit.rfind('.')) : unit);
  }
  return sorted(names);
}

template <bool masked>
Value set_mask(Context& context, const ServiceArgs& args) {
  set_service_masked(context, args.name, masked, args.runtime);
  return true;
}

Value masked(Context&, const ServiceArgs& args) { return is_masked(args.name, args.runtime); }
Value show(Context&, const ServiceArgs& args) { return unit_properties(args.name); }

Value systemctl_reload(Context& context, const NoArgs&) {
  make_change(context, tool({"systemctl", "--system", "daemon-reload"}));
  return true;
}

}  // namespace

void declare_service_functions(Module& module) {
  using A = ServiceArgs;
  const auto named = [&](std::string_view name, auto body, std::string_view doc, std::string_view example) {
    return module.function(name, body, doc).required("name", &A::name, "The service.").example(example);
  };
  const auto action = [&](std::string_view name, auto body, std::string_view doc, std::string_view example) {
    named(name, body, doc, example)
        .optional("no_block", &A::no_block, "systemd: do not wait for the end.")
        .optional("unmask", &A::unmask, "systemd: remove a mask first.")
        .optional("unmask_runtime", &A::unmask_runtime, "systemd: remove a runtime mask first.")
        .unsupported({"root"});
  };
  const auto masking = [&](std::string_view name, auto body, std::string_view doc, std::string_view example) {
    named(name, body, doc, example)
        .optional("runtime", &A::runtime, "The mask lasts until the next boot.")
        .unsupported({"root"});
  };
  action("service.start", &start, "Start a service.", "salt '*' service.start nginx");
  action("service.stop", &stop, "Stop a service.", "salt '*' service.stop nginx");
  action("service.restart", &restart, "Restart a service.", "salt '*' service.restart nginx");
  action("service.reload", &reload, "Have a service read its configuration again.", "salt '*' service.reload nginx");
  action("service.force_reload", &force_reload, "Reload a service, or else restart it.",
         "salt '*' service.force_reload nginx");
  action("service.enable", &set_enabled<true>, "Start a service at boot.", "salt '*' service.enable nginx");
  action("service.disable", &set_enabled<false>, "Do not start a service at boot.", "salt '*' service.disable nginx");
  masking("service.mask", &set_mask<true>, "Keep a unit from being started.", "salt '*' service.mask cups");
  masking("service.unmask", &set_mask<false>, "Remove the mask of a unit.", "salt '*' service.unmask cups");
  masking("service.masked", &masked, "Return whether a unit is masked.", "salt '*' service.masked cups");
  named("service.status", &status, "Return whether a service runs; for a glob, each that matches.",
        "salt '*' service.status nginx")
      .optional("sig", &A::signature, "Without systemd, look for this in the process list instead.");
  named("service.enabled", &has_setting<true>, "Return whether a service starts at boot.",
        "salt '*' service.enabled nginx");
  named("service.disabled", &has_setting<false>, "Return whether a service stays off at boot.",
        "salt '*' service.disabled nginx");
  named("service.available", &has_presence<true>, "Return whether a service exists.",
        "salt '*' service.available nginx");
  named("service.missing", &has_presence<false>, "Return whether a service is unknown.",
        "salt '*' service.missing nginx");
  named("service.show", &show, "Return the properties of a unit.", "salt '*' service.show nginx");
  module.function("service.get_all", &get_all, "List all services.").example("salt '*' service.get_all");
  module.function("service.get_enabled", &get_with_setting<Boot::enabled>, "List the services that start at boot.")
      .example("salt '*' service.get_enabled");
  module.function("service.get_disabled", &get_with_setting<Boot::disabled>, "List the services that stay off at boot.")
      .example("salt '*' service.get_disabled");
  module.function("service.get_static", &get_static, "List the units that cannot be enabled.")
      .example("salt '*' service.get_static");
  module.function("service.get_running", &get_running, "List the running services.")
      .example("salt '*' service.get_running");
  module.function("service.offline", &offline, "Return whether systemd is installed but not running.")
      .example("salt '*' service.offline");
  module.function("service.systemctl_reload", &systemctl_reload, "Have systemd read its units again.")
      .example("salt '*' service.systemctl_reload");
}

}  // namespace brine::modules
