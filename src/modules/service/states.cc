#include "base/log.h"
#include "function/plan.h"
#include "function/registry.h"
#include "modules/service/manager.h"
#include "modules/shared/confirm.h"
#include "os/clock.h"

namespace brine::modules {
namespace {

struct ServiceStateArgs {
  std::string name;
  std::optional<bool> enable;
  std::string signature;
  double init_delay = 0;
  bool no_block = false;
  bool unmask = false;
  bool unmask_runtime = false;
  bool reload = false;
  bool full_restart = false;
  bool force = false;
  bool runtime = false;
  bool skip_verify = false;
  std::string watching_function;
};

using A = ServiceStateArgs;
using Manager = std::shared_ptr<ServiceManager>;

constexpr const char* offline_comment = "Running in OFFLINE mode. Nothing to do";

const char* word_for(bool enabled) { return enabled ? "enabled" : "disabled"; }

/// An earlier state may be about to install the service, so only a real run can tell that it is missing.
Plan plan_missing(const A& args, std::string_view would_have_been, bool fails) {
  const std::string missing = fmt::format("The named service {} is not available", args.name);
  return Plan::of(fmt::format("Service {} not present; if created in this state run, it would have been {}", args.name,
                              would_have_been),
                  missing, {.apply = [missing, fails](Outcome& outcome) {
                    if (fails) outcome.fail(missing);
                  }});
}

bool needs_setting(ServiceManager& manager, const std::string& name, bool enabled) {
  return manager.boot_setting(name) == (enabled ? ServiceManager::Boot::disabled : ServiceManager::Boot::enabled);
}

/// A unit on its way from one to the other is neither running nor dead.
bool has_reached(ServiceManager& manager, const A& args, bool running) {
  return service_is_running(manager, args.name, args.signature) == running && !manager.is_in_transition(args.name);
}

bool has_unwanted_mask(const A& args) {
  return (args.unmask && is_masked(args.name, false)) || (args.unmask_runtime && is_masked(args.name, true));
}

void remove_masks(Context& context, const A& args) {
  if (args.unmask) set_service_masked(context, args.name, false, false);
  if (args.unmask_runtime) set_service_masked(context, args.name, false, true);
}

/// `condition` ends the comment: "running", "dead" or "in the desired state".
void apply_setting(Context& context, ServiceManager& manager, const A& args, bool enabled, std::string_view condition,
                   Outcome& outcome) {
  const bool needed = needs_setting(manager, args.name, enabled);
  if (needed) {
    try {
      set_service_enabled(context, manager, args.name, enabled);
      if (needs_setting(manager, args.name, enabled)) throw Error("it is still {}", word_for(!enabled));
    } catch (const Error& error) {
      throw Error("Failed when setting service {} to {}start at boot: {}", args.name, enabled ? "" : "not ",
                  error.message());
    }
    outcome.changes.set(args.name, true);
  }
  outcome.comment = fmt::format("Service {} {} {}, and is {}", args.name, needed ? "has been" : "is already",
                                word_for(enabled), condition);
}

Plan plan_setting(Context& context, const Manager& manager, const A& args, bool enabled) {
  if (!needs_setting(*manager, args.name, enabled)) {
    return Plan::nothing(
        fmt::format("Service {} is already {}, and is in the desired state", args.name, word_for(enabled)));
  }
  Plan plan = Plan::of(fmt::format("Service {} set to be {}", args.name, word_for(enabled)), "",
                       {.apply = [&context, manager, &args, enabled](Outcome& outcome) {
                         remove_masks(context, args);
                         apply_setting(context, *manager, args, enabled, "in the desired state", outcome);
                       }});
  plan.force_mod_watch = true;  // the process was not touched, so it has yet to see a watched change
  return plan;
}

void wait_for_service(const A& args, Outcome& outcome) {
  if (args.init_delay <= 0) return;
  os::sleep_seconds(args.init_delay);
  outcome.comment += fmt::format("\nDelayed return for {:g} seconds", args.init_delay);
}

void switch_service(Context& context, ServiceManager& manager, const A& args, bool running, Outcome& outcome) {
  const std::string failure = fmt::format("Service {} failed to {}", args.name, running ? "start" : "die");
  remove_masks(context, args);
  try {
    act_on_service(context, manager, running ? "start" : "stop", args.name, !args.no_block, args.signature);
  } catch (const Error& error) {
    if (manager.tracks_processes()) throw Error("{}: {}", failure, error.message());
    log::error("{}", error.message());
    throw Error("{}", failure);
  }
  outcome.changes.set(args.name, running);
  if (args.enable) apply_setting(context, manager, args, *args.enable, running ? "running" : "dead", outcome);
  wait_for_service(args, outcome);
  context.machine_may_have_changed();
  if (args.no_block || has_reached(manager, args, running)) return;
  outcome.changes.clear();
  outcome.fail(failure);
}

Plan plan_activity(Context& context, const A& args, bool running) {
  if (services_are_offline()) return Plan::nothing(offline_comment);
  const Manager manager = service_manager(context, args.name);
  if (!manager->is_available(args.name)) return plan_missing(args, running ? "started" : "stopped", running);
  if (has_reached(*manager, args, running)) {
    if (args.enable && needs_setting(*manager, args.name, *args.enable))
      return plan_setting(context, manager, args, *args.enable);
    const std::string already = fmt::format("The service {} is already {}", args.name, running ? "running" : "dead");
    if (!running || !manager->tracks_processes() || !has_unwanted_mask(args)) return Plan::nothing(already);
    Plan plan = Plan::of(fmt::format("{}\nService {} would be unmasked", already, args.name),
                         fmt::format("{}\nService {} was unmasked", already, args.name),
                         {.changes = {{"masked", Dict{{"old", true}, {"new", false}}}},
                          .apply = [&context, &args](Outcome&) { remove_masks(context, args); }});
    plan.force_mod_watch = true;
    return plan;
  }
  return Plan::of(
      fmt::format("Service {} is set to {}", args.name, running ? "start" : "be killed"),
      running ? fmt::format("Started service {}", args.name) : fmt::format("Service {} was killed", args.name),
      {.apply = [&context, manager, &args, running](Outcome& outcome) {
        switch_service(context, *manager, args, running, outcome);
      }});
}

Plan running(Context& context, const A& args) { return plan_activity(context, args, true); }
Plan dead(Context& context, const A& args) { return plan_activity(context, args, false); }

Plan enabled(Context& context, const A& args) {
  const Manager manager = service_manager(context, args.name);
  if (!args.skip_verify && !manager->is_available(args.name)) return plan_missing(args, "enabled", true);
  return plan_setting(context, manager, args, true);
}

Plan disabled(Context& context, const A& args) {
  const Manager manager = service_manager(context, args.name);
  if (!args.skip_verify && !manager->is_available(args.name)) {
    return Plan::nothing(fmt::format("The named service {} is not available", args.name));
  }
  return plan_setting(context, manager, args, false);
}

template <bool masked>
Plan plan_mask(Context& context, const A& args) {
  const std::string action = fmt::format("{}{}", args.runtime ? "runtime " : "", masked ? "masked" : "unmasked");
  if (is_masked(args.name, args.runtime) == masked) {
    return Plan::nothing(fmt::format("Service {} {} already {}", args.name, masked ? "is" : "was", action));
  }
  const char* key = args.runtime ? "runtime masked" : "masked";
  return Plan::of(
      fmt::format("Service {} would be {}", args.name, action), fmt::format("Service {} was {}", args.name, action),
      {.changes = {{key, Dict{{"old", !masked}, {"new", masked}}}},
       .apply = [&context, &args](Outcome&) { set_service_masked(context, args.name, masked, args.runtime); }});
}

struct Reaction {
  const char* action;
  const char* verb;
  const char* participle;
};

Reaction reaction_of(ServiceManager& manager, const A& args) {
  if (args.watching_function == "dead") return {"stop", "stop", "stopped"};
  // A start would only join the one under way, which has read the old configuration.
  if (manager.is_in_transition(args.name)) return {"restart", "restart", "restarted"};
  if (!has_reached(manager, args, true)) return {"start", "start", "started"};
  if (args.reload && args.force) return {"force-reload", "forcefully reload", "forcefully reloaded"};
  if (args.reload) return {"reload", "reload", "reloaded"};
  if (args.full_restart) return {"full-restart", "fully restart", "fully restarted"};
  return {"restart", "restart", "restarted"};
}

void react(Context& context, ServiceManager& manager, const A& args, const Reaction& reaction) {
  try {
    act_on_service(context, manager, reaction.action, args.name, !args.no_block, args.signature);
    os::sleep_seconds(args.init_delay);
    context.machine_may_have_changed();
    const bool running = args.watching_function == "running";
    if (!args.no_block && !has_reached(manager, args, running))
      throw Error("it is {} running", running ? "not" : "still");
  } catch (const Error& error) {
    throw Error("Failed to {} the service: {}", reaction.verb, error.message());
  }
}

Plan mod_watch(Context& context, const A& args) {
  if (args.watching_function != "running" && args.watching_function != "dead") {
    throw Error("Unable to trigger watch for service.{}", args.watching_function);
  }
  if (services_are_offline()) return Plan::nothing(offline_comment);
  const Manager manager = service_manager(context, args.name);
  if (args.watching_function == "dead" && has_reached(*manager, args, false))
    return Plan::nothing("Service is already stopped");
  const Reaction reaction = reaction_of(*manager, args);
  return Plan::of(
      fmt::format("Service is set to be {}", reaction.participle), fmt::format("Service {}", reaction.participle),
      {.changes = {{args.name, true}}, .forecast = Dict{}, .apply = [&context, manager, &args, reaction](Outcome&) {
         react(context, *manager, args, reaction);
       }});
}

}  // namespace

void declare_service_states(Module& module) {
  const auto state = [&](std::string_view name, auto body, std::string_view doc, std::string_view example) {
    return module.state(name, body, doc).required("name", &A::name, "The service.").warns_of_unknown().example(example);
  };
  const auto activity = [](Declaration<A> declaration) {
    return declaration.optional("enable", &A::enable, "Whether it starts at boot; left as it is by default.")
        .optional("sig", &A::signature, "Without systemd, look for this in the process list to tell whether it runs.")
        .optional("init_delay", &A::init_delay, "Seconds to wait afterwards.")
        .optional("no_block", &A::no_block, "systemd: do not wait for the end.")
        .optional("unmask", &A::unmask, "systemd: remove a mask first.")
        .optional("unmask_runtime", &A::unmask_runtime, "systemd: remove a runtime mask first.")
        .optional("reload", &A::reload, "After a watched change, reload rather than restart.")
        .optional("force", &A::force, "Make that a forced reload.")
        .optional("full_restart", &A::full_restart, "After a watched change, stop and start rather than restart.")
        .inert({"timeout"}, "Only Windows uses it.");
  };
  const std::string_view example =
      "nginx:\n  service.running:\n    - enable: True\n    - watch:\n      - file: /etc/nginx/nginx.conf";
  const std::string_view runtime_doc = "The mask lasts until the next boot.";
  const std::string_view skip_doc = "Do not check that the service exists.";
  activity(state("service.running", &running, "Start a service that is not running.", example));
  activity(
      state("service.dead", &dead, "Stop a service that is running.", "cups:\n  service.dead:\n    - enable: False"));
  activity(state("service.mod_watch", &mod_watch, "Restart, reload or stop a service after a watched change.", example))
      .optional("sfun", &A::watching_function, "The function of the watching state.");
  state("service.enabled", &enabled, "Have a service start at boot.", "nginx:\n  service.enabled")
      .optional("skip_verify", &A::skip_verify, skip_doc)
      .optional("unmask", &A::unmask, "systemd: remove a mask first.");
  state("service.disabled", &disabled, "Keep a service from starting at boot.", "cups:\n  service.disabled")
      .optional("skip_verify", &A::skip_verify, skip_doc);
  state("service.masked", &confirmed<A, &plan_mask<true>>, "Keep a unit from being started at all.",
        "cups:\n  service.masked")
      .optional("runtime", &A::runtime, runtime_doc);
  state("service.unmasked", &confirmed<A, &plan_mask<false>>, "Remove the mask of a unit.", "cups:\n  service.unmasked")
      .optional("runtime", &A::runtime, runtime_doc);
}

}  // namespace brine::modules
