#include "modules/pkg/packages.h"

#include <algorithm>

#include "base/data.h"
#include "base/error.h"
#include "base/text.h"
#include "modules/pkg/zypper.h"
#include "modules/shared/source.h"
#include "modules/shared/tool.h"
#include "modules/undo/hooks.h"
#include "os/write.h"

namespace brine::modules {
namespace {

struct IndexState {
  bool fresh = false;
};

struct InstalledPackages {
  std::optional<Versions> versions;
};

std::string joined(const Versions& versions, const std::string& name) {
  const auto found = versions.find(name);
  return found == versions.end() ? "" : join(found->second, ",");
}

Dict differences(const Versions& before, const Versions& after) {
  Dict changes;
  for (const Versions* side : {&after, &before}) {
    for (const auto& entry : *side) {
      const std::string old_version = joined(before, entry.first);
      const std::string new_version = joined(after, entry.first);
      if (old_version != new_version) changes.set(entry.first, Dict{{"old", old_version}, {"new", new_version}});
    }
  }
  return changes;
}

/// Reads a list whose items are names or {name: value}; one dict does as well.
Packages read_pairs(const Value& given, std::string_view argument) {
  Packages packages;
  for (const Value& item : to_list(given)) {
    if (item.is_sequence() || item.is_none())
      throw Error(item.pos(), "Invalidly formatted '{}' parameter: {}", argument, item.repr());
    if (!item.is_dict()) {
      packages.push_back({item.str()});
      continue;
    }
    for (const auto& [name, value] : item.as_dict())
      packages.push_back({name.str(), value.is_none() ? "" : value.str()});
  }
  return packages;
}

}  // namespace

PackageSystem::PackageSystem(Context& context) : context_(&context), manager_(package_manager(context)) {}

const Versions& PackageSystem::installed() const {
  auto& known = remembered<InstalledPackages>(*context_).versions;
  if (!known) known = manager_->installed();
  return *known;
}

std::string PackageSystem::installed_version(const std::string& name) const { return joined(installed(), name); }

Packages PackageSystem::requested(const PackageArgs& args) const {
  Packages packages;
  if (args.pkgs.truthy()) {
    packages = read_pairs(args.pkgs, "pkgs");
  } else {
    for (const std::string& name : comma_list(args.name)) packages.push_back({name, args.version});
  }
  for (Package& package : packages) {
    const std::string normal = manager_->normalize(operand(package.name, "package name"));
    if (args.normalize) package.name = normal;
  }
  return packages;
}

Packages PackageSystem::requested_files(const PackageArgs& args) const {
  if (args.pkgs.truthy()) throw Error("Only one of \"pkgs\" and \"sources\" is permitted.");
  Packages files = read_pairs(args.sources, "sources");
  for (Package& file : files) {
    if (file.version.empty()) throw Error("Invalidly formatted 'sources' parameter: {} has no file", file.name);
    file.name = manager_->normalize(file.name);
  }
  return files;
}

VersionRule PackageSystem::rule_of(const Package& package, const PackageArgs& args) const {
  return {manager_->scheme(), package.version, args.allow_updates, args.ignore_epoch};
}

bool PackageSystem::has_version(const Package& package, const PackageArgs& args) const {
  const VersionRule rule = rule_of(package, args);
  const auto found = installed().find(package.name);
  if (found == installed().end()) return false;
  return std::any_of(found->second.begin(), found->second.end(),
                     [&](const std::string& version) { return rule.accepts(version); });
}

bool PackageSystem::has_virtual(const std::string& name, const PackageArgs& args) const {
  return !installed().contains(name) && manager_->is_provided(name) &&
         !manager_->candidates({name}, args).contains(name);
}

void PackageSystem::check_limits(const PackageOptions& options) const {
  const bool is_dnf = manager_->scheme() == VersionScheme::rpm && !uses_zypper(*context_);
  if (!is_dnf && (options.security || options.minimal || options.exclude.truthy()))
    throw Error("Only dnf and yum know 'security', 'minimal' and 'exclude'; here every package would be upgraded");
}

Value PackageSystem::refresh(const PackageOptions& options) const {
  const os::WriteAccess filling_cache(os::WriteAccess::allowed);
  Value report = manager_->refresh(options);
  context_->cache<IndexState>().fresh = true;
  return report;
}

void PackageSystem::refresh_if_due(std::optional<bool> wanted, const PackageOptions& options) const {
  if (wanted.value_or(!context_->cache<IndexState>().fresh)) refresh(options);
}

Dict PackageSystem::newer_versions(const Strings& names, const PackageOptions& options) const {
  Dict newer;
  if (names.empty()) return newer;
  for (const auto& [name, versions] : manager_->candidates(names, options)) {
    const auto present = installed().find(name);
    const VersionScheme scheme = manager_->scheme();
    if (present == installed().end() ||
        compare_versions(scheme, versions.front(), newest_of(scheme, present->second)) > 0) {
      newer.set(name, versions.front());
    }
  }
  return newer;
}

Packages PackageSystem::resolve(Packages packages, const PackageArgs& args) const {
  Strings pinned;
  for (Package& package : packages) {
    if (package.version == "latest") package.version.clear();
    if (!package.version.empty()) pinned.push_back(package.name);
  }
  if (pinned.empty()) return packages;
  Versions offered = manager_->offered(pinned, args);
  for (Package& package : packages) {
    if (package.version.empty()) continue;
    const Strings& all = offered[package.name];
    // The very version that is named is preferred to the updates that would do as well.
    for (const bool allow_updates : {false, args.allow_updates}) {
      const VersionRule rule(manager_->scheme(), package.version, allow_updates, args.ignore_epoch);
      Strings fitting = all;
      std::erase_if(fitting, [&](const std::string& version) { return !rule.accepts(version); });
      if (!fitting.empty()) {
        package.version = newest_of(manager_->scheme(), fitting);
        break;
      }
    }
    if (contains(all, package.version)) continue;
    throw Error("No version matching '{}' of {} could be found (available: {})", package.version, package.name,
                all.empty() ? "none" : join(all, ", "));
  }
  return packages;
}

void PackageSystem::install(const Packages& packages, const PackageArgs& args) const {
  undo::asking_for(names_of(packages));
  if (!args.debconf.empty()) {
    undo::cannot_undo("the answers to debconf");
    make_change(*context_, tool({"debconf-set-selections",
                                 fetch_source(*context_, {.url = args.debconf, .saltenv = args.saltenv})}));
  }
  const Packages exact = resolve(packages, args);
  Strings released = args.update_holds ? manager_->held() : Strings{};
  std::erase_if(released, [&](const std::string& name) { return !contains(names_of(packages), name); });
  const auto set_holds = [&](bool held) {
    for (const std::string& name : released) manager_->set_held(name, held);
  };
  set_holds(false);
  try {
    manager_->install(exact, args);
  } catch (const Error&) {
    set_holds(true);
    throw;
  }
  set_holds(true);
}

void PackageSystem::upgrade(const Packages& packages, PackageArgs args) const {
  args.may_remove = false;
  install(packages, args);
}

bool PackageSystem::is_removable(const Package& package, const PackageArgs& args, bool purge) const {
  if (has_version(package, args) || (purge && manager_->leftovers().contains(package.name))) return true;
  if (uses_zypper(*context_) && has_zypper_kind(package.name)) return manager_->is_provided(package.name);
  const std::string unfinished = joined(manager_->unfinished(), package.name);
  return !unfinished.empty() && rule_of(package, args).accepts(unfinished);
}

void PackageSystem::track(Dict& changes, const std::function<void()>& work) const {
  const Versions before = installed();
  try {
    undo::changing(*context_, undo::package_versions, {}, work);
  } catch (const Error&) {
    changes.update(differences(before, installed()));
    throw;
  }
  changes.update(differences(before, installed()));
}

void PackageSystem::remove(Dict& changes, const Packages& packages, const PackageArgs& args, bool purge) const {
  Packages exact;
  for (const Package& package : packages) {
    if (package.version.empty() || !has_version(package, args)) {
      exact.push_back({package.name});
      continue;
    }
    // A kernel is installed in several versions, and the rule may spare some.
    for (const std::string& version : installed().at(package.name)) {
      if (rule_of(package, args).accepts(version)) exact.push_back({package.name, version});
    }
  }
  const Versions leftovers = manager_->leftovers();
  const Versions unfinished = manager_->unfinished();
  if (purge) undo::cannot_undo("the purge of what " + join(names_of(exact), ", ") + " had configured and stored");
  track(changes, [&] {
    undo::asking_for(names_of(exact));
    manager_->remove(exact, purge);
  });
  for (const auto& [name, change] : differences(unfinished, manager_->unfinished())) {
    if (!changes.contains(name.str())) changes.set(name, change);
  }
  if (purge && manager_->scheme() == VersionScheme::debian) {
    changes = Dict{{"installed", changes}, {"removed", differences(leftovers, manager_->leftovers())}};
  }
}

Dict PackageSystem::set_held(const std::string& name, bool held, bool dry) const {
  const bool is_debian = manager_->scheme() == VersionScheme::debian;
  Dict report{{"name", name}, {"changes", Dict{}}, {"result", true}};
  const auto say = [&](std::string_view words) { report.set("comment", fmt::format("Package {} {}.", name, words)); };
  if (contains(manager_->held(), name) == held) {
    const char* not_held = uses_zypper(*context_) ? "was already unheld" : "is not being held";
    say(held ? "is already set to be held" : is_debian ? "is already set not to be held" : not_held);
  } else if (dry) {
    report.set("result", {});
    say(held ? "is set to be held" : is_debian ? "is set not to be held" : "is set to be unheld");
  } else {
    undo::changing(*context_, undo::package_hold, name, [&] { manager_->set_held(name, held); });
    if (contains(manager_->held(), name) != held)
      throw Error("Package {} could not be {}", name, held ? "held" : "unheld");
    const char* released = is_debian ? "install" : "";
    report.set("changes", Dict{{"old", held ? released : "hold"}, {"new", held ? "hold" : released}});
    say(held ? "is now being held" : is_debian ? "is no longer being held" : "is no longer held");
  }
  return report;
}

void expire_package_index(Context& context) { context.cache<IndexState>().fresh = false; }

Strings names_of(const Packages& packages) {
  Strings names;
  for (const Package& package : packages) names.push_back(package.name);
  return names;
}

}  // namespace brine::modules
