#include "modules/pkg/states.h"

#include "base/text.h"
#include "function/registry.h"

namespace brine::modules {
namespace {

using A = PackageStateArgs;

Plan plan_removal(Context& context, const A& args, bool purge) {
  if (asks_for_nothing(args)) return Plan::nothing("All specified packages are already absent");
  const PackageSystem system(context);
  Packages targets;
  Strings absent;
  bool has_rules = false;
  for (const Package& package : system.requested(args)) {
    has_rules = has_rules || !package.version.empty();
    if (system.is_removable(package, args, purge)) {
      targets.push_back(package);
    } else {
      absent.push_back(package.name);
    }
  }
  if (targets.empty()) {
    if (purge) return Plan::nothing("None of the targeted packages are installed or partially installed");
    return Plan::nothing(
        fmt::format("All specified packages{} are already absent", has_rules ? " (matching specified versions)" : ""));
  }
  const std::string action = purge ? "purge" : "remove";
  const std::string names = join(sorted(names_of(targets)), ", ");
  Step step{.forecast = Dict{}};
  for (const Package& package : targets) step.forecast->set(package.name, Dict{{"old", ""}, {"new", action + "d"}});
  step.apply = [system, &args, targets, purge, action](Outcome& outcome) {
    system.remove(outcome.changes, targets, args, purge);
    Packages left = targets;
    std::erase_if(left, [&](const Package& package) { return !system.is_removable(package, args, purge); });
    if (!left.empty()) throw Error("The following packages failed to {}: {}.", action, join(names_of(left), ", "));
  };
  return Plan::of(
      fmt::format("The following packages will be {}d: {}.", action, names),
      absent.empty() ? fmt::format("All targeted packages were {}d.", action)
                     : fmt::format("The following packages were not installed: {} The following packages were {}d: {}.",
                                   join(sorted(absent), ", "), action, names),
      std::move(step));
}

Plan removed(Context& context, const A& args) { return plan_removal(context, args, false); }
Plan purged(Context& context, const A& args) { return plan_removal(context, args, true); }

/// A manager may pass over what it cannot resolve, and still succeed.
void upgrade_system(const PackageSystem& system, const A& args, Packages outdated, Outcome& outcome) {
  system.track(outcome.changes, [&] {
    if (args.pkgs.truthy()) return system.upgrade(outdated, args);
    system.manager().upgrade(args);
  });
  if (args.downloadonly || args.minimal) return;
  const Versions waiting = system.manager().upgrades(args);
  std::erase_if(outdated, [&](const Package& package) {
    return outcome.changes.contains(package.name) || !waiting.contains(package.name);
  });
  if (!outdated.empty()) throw Error("The following package(s) failed to update: {}", join(names_of(outdated), ", "));
}

Plan uptodate(Context& context, const A& args) {
  if (asks_for_nothing(args)) return Plan::nothing("System is already up-to-date");
  const PackageSystem system(context);
  system.check_limits(args);
  system.refresh_if_due(args.refresh.value_or(false), args);
  const Strings only = args.pkgs.truthy() ? names_of(system.requested(args)) : Strings{};
  Packages outdated;
  Dict forecast;
  for (const auto& [name, versions] : system.manager().upgrades(args)) {
    if (!only.empty() && !contains(only, name)) continue;
    outdated.push_back({name, versions.front()});
    forecast.set(name, Dict{{"new", versions.front()}, {"old", system.installed_version(name)}});
  }
  if (outdated.empty()) return Plan::nothing("System is already up-to-date");
  return Plan::of("System update will be performed", "Upgrade ran successfully",
                  {.forecast = forecast, .apply = [system, &args, outdated](Outcome& outcome) {
                     upgrade_system(system, args, outdated, outcome);
                   }});
}

Plan plan_holds(const PackageSystem& system, const Strings& to_hold, const Strings& to_release) {
  Plan plan;
  Strings would;
  Strings did;
  const char* released =
      system.manager().scheme() == VersionScheme::debian ? "no longer being held." : "no longer held.";
  const Strings held_now = system.manager().held();
  for (const bool held : {true, false}) {
    for (const std::string& name : held ? to_hold : to_release) {
      if (contains(held_now, name) == held) continue;
      would.push_back(fmt::format("The following package would be {}: {}", held ? "held" : "unheld", name));
      did.push_back(fmt::format("Package {} is {}", name, held ? "now being held" : released));
      plan.steps.push_back({.apply = [system, name, held](Outcome& outcome) {
        outcome.changes.set(name, system.set_held(name, held, false));
      }});
    }
  }
  if (plan.steps.empty()) return Plan::nothing("No changes made");
  plan.would = join(would, "\n");
  plan.did = join(did, "\n");
  return plan;
}

Plan held(Context& context, const A& args) {
  const PackageSystem system(context);
  const Strings names = asks_for_nothing(args) ? Strings{} : names_of(system.requested(args));
  if (names.empty() && !args.replace) return Plan::nothing("No packages to be held provided");
  Strings others = args.replace ? system.manager().held() : Strings{};
  std::erase_if(others, [&](const std::string& name) { return contains(names, name); });
  return plan_holds(system, names, others);
}

Plan unheld(Context& context, const A& args) {
  const PackageSystem system(context);
  if (asks_for_nothing(args) && !args.all) return Plan::nothing("No packages to be unheld provided");
  return plan_holds(system, {}, args.all ? system.manager().held() : names_of(system.requested(args)));
}

Plan mod_watch(Context& context, const A& args) {
  if (args.watching_function == "installed") return plan_installed(context, args);
  if (args.watching_function == "latest") return plan_latest(context, args);
  if (args.watching_function == "removed") return removed(context, args);
  if (args.watching_function == "purged") return purged(context, args);
  throw Error("pkg.{} does not work with the watch requisite", args.watching_function);
}

}  // namespace

void declare_pkg_states(Module& module) {
  const auto state = [&](std::string_view name, auto body, std::string_view doc, std::string_view example) {
    return module.state(name, body, doc)
        .required("name", &A::name, "The package, unless a list is given.")
        .optional("version", &A::version, "Its version: exact, a glob, a range such as '>=1.2,<2', or latest.")
        .optional("pkgs", &A::pkgs, "A list of names, or of {name: version}, for one transaction.")
        .unsupported({"root"})
        .warns_of_unknown()
        .example(example);
  };
  const auto installing = [](Declaration<A> declaration) {
    return declare_install_options(declaration)
        .optional("refresh", &A::refresh, "Renew the package index. Left out, it is renewed once a run, when needed.")
        .optional("sources", &A::sources, "A list of {name: package file}.")
        .optional("allow_updates", &A::allow_updates, "Accept a newer version than the one named.")
        .optional("dist_upgrade", &A::dist_upgrade, "apt, zypper: add and remove packages where an upgrade needs it.");
  };
  const auto removing = [](Declaration<A> declaration) {
    declaration.optional("normalize", &A::normalize, "Drop the machine's own architecture from names.")
        .optional("ignore_epoch", &A::ignore_epoch, "Compare versions without their epochs.");
  };
  const std::string_view hold_doc = "Hold the packages at their versions, or release them.";
  installing(state("pkg.installed", &plan_installed, "Install packages that are missing or of another version.",
                   "web:\n  pkg.installed:\n    - pkgs: [nginx, certbot]"))
      .optional("hold", &A::hold, hold_doc);
  installing(state("pkg.latest", &plan_latest, "Install packages, or upgrade them.", "openssl:\n  pkg.latest"));
  installing(state("pkg.uptodate", &uptodate, "Upgrade every package, or those of `pkgs`.",
                   "patch:\n  pkg.uptodate:\n    - refresh: True"));
  removing(state("pkg.removed", &removed, "Remove packages.", "telnetd:\n  pkg.removed"));
  removing(state("pkg.purged", &purged, "Remove packages and their configuration.", "telnetd:\n  pkg.purged"));
  state("pkg.held", &held, "Keep packages at the versions that they have.", "postgresql:\n  pkg.held")
      .optional("replace", &A::replace, "Release every other package.");
  state("pkg.unheld", &unheld, "Let held packages be upgraded.", "postgresql:\n  pkg.unheld")
      .optional("all", &A::all, "Release every package.");
  installing(state("pkg.mod_watch", &mod_watch, "Check the packages again after a watched change.",
                   "agent:\n  pkg.latest:\n    - watch:\n      - pkgrepo: vendor"))
      .optional("hold", &A::hold, hold_doc)
      .optional("sfun", &A::watching_function, "The function of the watching state.");
}

}  // namespace brine::modules
