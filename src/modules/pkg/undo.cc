#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "modules/pkg/packages.h"
#include "modules/shared/tool.h"
#include "modules/undo/hooks.h"

namespace brine::modules {
namespace {

using undo::Reversal;

Value read_versions(Context& context, const Value&) {
  Dict versions;
  for (const auto& [name, installed] : PackageSystem(context).installed()) versions.set(name, join(installed, ","));
  return versions;
}

Strings versions_in(const Value& joined) { return joined.is_none() ? Strings{} : split(joined.str(), ","); }

struct Transaction {
  Packages to_install;
  Packages to_remove;  // with a version only where others of the package stay, as of a kernel

  explicit Transaction(const Reversal& reversal) {
    for (const auto& [name, joined] : reversal.wanted.as_dict()) {
      const Strings present = versions_in(reversal.current[name.as_string()]);
      const Strings wanted = versions_in(joined);
      for (const std::string& version : wanted) {
        if (!contains(present, version)) to_install.push_back({name.str(), version});
      }
      for (const std::string& version : present) {
        if (present.size() > 1 && !contains(wanted, version)) to_remove.push_back({name.str(), version});
      }
    }
    for (const std::string& name : reversal.current.as_dict().key_names()) {
      if (reversal.wanted[name].is_none()) to_remove.push_back({name});
    }
  }
};

/// Takes those out of `packages` that no repository has any more, and returns a complaint about each.
Strings drop_gone_versions(const PackageSystem& system, Packages& packages) {
  if (packages.empty()) return {};
  Versions offered = system.manager().offered(names_of(packages), {});
  const auto is_gone = [&](const Package& package) { return !contains(offered[package.name], package.version); };
  if (std::ranges::any_of(packages, is_gone)) {
    system.refresh_if_due(std::nullopt, {});
    offered = system.manager().offered(names_of(packages), {});
  }
  Strings complaints;
  for (const Package& package : packages) {
    if (!is_gone(package)) continue;
    complaints.push_back(
        fmt::format("Version {} of {} cannot be brought back: no repository has it", package.version, package.name));
  }
  std::erase_if(packages, is_gone);
  return complaints;
}

/// A manager would remove whatever needs a package along with it. The program beneath it refuses instead.
bool can_go_alone(VersionScheme scheme, const Packages& packages) {
  Strings argv = scheme == VersionScheme::debian ? Strings{"dpkg", "--dry-run", "--log=/dev/null", "--remove", "--"}
                 : scheme == VersionScheme::rpm  ? Strings{"rpm", "--erase", "--test", "--allmatches", "--"}
                                                 : Strings{"pacman", "--remove", "--print", "--"};
  for (const auto& [name, version] : packages) argv.push_back(version.empty() ? name : name + "-" + version);
  return ask(argv).status == 0;
}

/// Moves to the result those of `packages` that nothing else needs.
Packages take_removable(VersionScheme scheme, Packages& packages) {
  if (packages.empty() || can_go_alone(scheme, packages)) return std::exchange(packages, {});
  Packages removable;
  const auto joins_them = [&](const Package& package) {
    removable.push_back(package);
    if (can_go_alone(scheme, removable)) return true;
    removable.pop_back();
    return false;
  };
  while (std::erase_if(packages, joins_them) > 0) continue;
  return removable;
}

void write_versions(Context& context, const Reversal& reversal) {
  const PackageSystem system(context);
  Transaction transaction(reversal);
  Strings complaints = drop_gone_versions(system, transaction.to_install);
  // A new package may be all that stands in for one that is gone.
  const bool may_remove = complaints.empty();
  const auto remove_what_can_go = [&] {
    const Packages removable =
        may_remove ? take_removable(system.manager().scheme(), transaction.to_remove) : Packages{};
    // Never a purge, which may take a database with it.
    if (!removable.empty()) system.manager().remove(removable, false);
  };
  // First those that may conflict with an old package, and afterwards those that only a new version needed.
  remove_what_can_go();
  if (!transaction.to_install.empty()) {
    PackageArgs args;
    args.may_remove = reversal.force;
    args.install_recommends = false;
    args.update_holds = system.manager().scheme() == VersionScheme::debian;
    system.install(transaction.to_install, args);
    std::erase_if(transaction.to_remove,
                  [&](const Package& package) { return !system.installed().contains(package.name); });
    remove_what_can_go();
  }
  if (!transaction.to_remove.empty()) {
    complaints.push_back(fmt::format("Left installed, because {}: {}",
                                     may_remove ? "other packages need them" : "of that",
                                     join(names_of(transaction.to_remove), ", ")));
  }
  if (!complaints.empty()) throw Error("{}", join(complaints, "\n"));
}

void check_versions(Context& context, const Reversal& reversal) {
  Transaction transaction(reversal);
  const Strings complaints = drop_gone_versions(PackageSystem(context), transaction.to_install);
  if (!complaints.empty()) throw Error("{}", join(complaints, "\n"));
}

Value read_hold(Context& context, const Value& name) { return contains(package_manager(context)->held(), name.str()); }

void write_hold(Context& context, const Reversal& reversal) {
  package_manager(context)->set_held(reversal.key.str(), reversal.wanted.truthy());
}

}  // namespace

const undo::SettingKind undo::package_versions{"packages",     [](const Value&) { return std::string("packages"); },
                                               &read_versions, &write_versions,
                                               false,          &check_versions};
const undo::SettingKind undo::package_hold{"hold", [](const Value& name) { return "the hold on " + name.str(); },
                                           &read_hold, &write_hold};

}  // namespace brine::modules
