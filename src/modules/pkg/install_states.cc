#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "modules/pkg/neighbours.h"
#include "modules/pkg/states.h"
#include "modules/shared/source.h"

namespace brine::modules {
namespace {

/// A list of packages this long is counted rather than spelled out.
constexpr std::size_t longest_summary = 20;
constexpr std::size_t most_named_packages = 10;

std::string summary_of(const Packages& packages) {
  Strings items;
  for (const auto& [name, rule] : packages) {
    const bool has_relation = rule.find_first_of("<>=!") == 0;
    items.push_back(name + (rule.empty() || has_relation ? "" : "=") + rule);
  }
  return join(items, ", ");
}

std::string sentence_on(const Packages& packages, std::string_view happened, std::string_view full_stop) {
  const std::string summary = summary_of(packages);
  if (summary.size() < longest_summary) return fmt::format("The following packages were {}: {}", happened, summary);
  return fmt::format("{} targeted {} {}{}", packages.size(), packages.size() == 1 ? "package was" : "packages were",
                     happened, full_stop);
}

/// The work of pkg.installed. Copies share nothing that changes.
class Installation {
 public:
  Installation(Context& context, const PackageStateArgs& args) : context_(&context), system_(context), args_(args) {
    if (args.sources.truthy()) {
      sort_files(context);
    } else {
      sort_packages();
    }
  }

  Plan plan() const {
    const bool has_rules = paths_.empty() && std::any_of(present_.begin(), present_.end(), [](const Package& package) {
                             return !package.version.empty();
                           });
    Plan plan = Plan::nothing(fmt::format("All specified packages are already installed{}",
                                          has_rules ? " and are at the desired version" : ""));
    if (!missing_.empty()) {
      plan.would = "The following packages would be installed/updated: " + join(names_of(missing_), ", ");
      plan.steps.push_back({.apply = [*this](Outcome& outcome) { install(outcome); }});
      plan.rehearse = [*this](Outcome& outcome) { outcome.changes = forecast(); };
    }
    if (args_.hold) add_holds(plan);
    return plan;
  }

 private:
  void sort_files(Context& context) {
    for (const Package& file : system_.requested_files(args_)) {
      const std::string path =
          fetch_source(context, {.url = file.version, .saltenv = args_.saltenv, .skip_verify = true});
      const std::string version = system_.manager().inspect_file(path).version;
      const bool is_present = !args_.reinstall && system_.has_version({file.name, version}, args_);
      (is_present ? present_ : missing_).push_back({file.name});
      if (is_present) continue;
      paths_.push_back(path);
      versions_in_files_[file.name] = version;
    }
  }

  void sort_packages() {
    Packages wanted = system_.requested(args_);
    pin_latest(wanted);
    for (const Package& package : wanted) {
      const bool is_present = !is_installed_ahead(*context_, package.name) && is_satisfied(package) && !args_.reinstall;
      (is_present ? present_ : missing_).push_back(package);
    }
  }

  void pin_latest(Packages& wanted) {
    Strings names;
    for (const Package& package : wanted) {
      if (package.version == "latest") names.push_back(package.name);
    }
    if (names.empty()) return;
    system_.refresh_if_due(args_.refresh, args_);
    has_refreshed_ = true;
    const Dict newer = system_.newer_versions(names, args_);
    for (Package& package : wanted) {
      if (package.version != "latest") continue;
      package.version = newer.contains(package.name) ? newer.get(package.name).str()
                                                     : split(system_.installed_version(package.name), ",").back();
    }
  }

  bool is_satisfied(const Package& package) const {
    if (const auto file = versions_in_files_.find(package.name); file != versions_in_files_.end())
      return system_.has_version({package.name, file->second}, args_);
    if (system_.has_version(package, args_)) return true;
    return package.version.empty() && system_.has_virtual(package.name, args_);
  }

  /// Salt names the coming version where it can tell it, and says "installed" elsewhere.
  Dict forecast() const {
    const Dict newer = paths_.empty() ? system_.newer_versions(names_of(missing_), args_) : Dict{};
    Dict changes;
    for (const Package& package : missing_) {
      Value coming = newer.contains(package.name) ? newer.get(package.name) : "installed";
      if (!package.version.empty())
        coming = system_.manager().scheme() == VersionScheme::debian ? package.version : "installed";
      changes.set(package.name, Dict{{"old", system_.installed_version(package.name)}, {"new", coming}});
    }
    return changes;
  }

  void install(Outcome& outcome) const {
    try {
      if (paths_.empty()) {
        PackageStateArgs args = args_;
        if (has_refreshed_) args.refresh = false;
        install_with_neighbours(*context_, missing_, args, outcome.changes);
      } else {
        system_.track(outcome.changes, [&] { system_.manager().install_files(paths_, args_); });
      }
    } catch (const Error& error) {
      throw Error("Problem encountered installing package(s): {}", error.message());
    }
    Packages done;
    Packages failed;
    // A group such as "@Development Tools" is no package, so only the manager can tell whether it is there.
    for (const Package& package : missing_)
      (package.name.starts_with('@') || is_satisfied(package) ? done : failed).push_back(package);
    Strings lines;
    if (!done.empty()) lines.push_back(sentence_on(done, "installed/updated", "."));
    if (!present_.empty()) lines.push_back(sentence_on(present_, "already installed", ""));
    if (!failed.empty()) {
      lines.insert(lines.begin(), "The following packages failed to install/update: " + summary_of(failed));
      outcome.result = false;
    }
    outcome.comment = join(lines, "\n");
  }

  void add_holds(Plan& plan) const {
    if (missing_.empty()) plan.would = plan.did += ".";
    for (const Packages* group : {&missing_, &present_}) {
      for (const std::string& name : names_of(*group)) {
        const Dict foreseen = system_.set_held(name, *args_.hold, true);
        plan.would += "\n" + foreseen.get("comment").str();
        if (foreseen.get("result").truthy()) {
          plan.did += "\n" + foreseen.get("comment").str();
          continue;
        }
        plan.steps.push_back({.apply = [system = system_, name, held = *args_.hold](Outcome& outcome) {
          const Dict report = system.set_held(name, held, false);
          outcome.comment += "\n" + report.get("comment").str();
          if (!outcome.changes.contains(name)) outcome.changes.set(name, report.get("changes"));
        }});
      }
    }
  }

  Context* context_;
  PackageSystem system_;
  const PackageStateArgs& args_;
  Packages missing_;
  Packages present_;
  Strings paths_;
  std::map<std::string, std::string> versions_in_files_;
  bool has_refreshed_ = false;
};

std::string all_current(const Strings& names) {
  if (names.size() == 1) return fmt::format("Package {} is already up-to-date", names.front());
  if (names.size() > most_named_packages) return fmt::format("All {} packages are up-to-date.", names.size());
  return fmt::format("All packages are up-to-date ({}).", join(sorted(names), ", "));
}

void upgrade_packages(const PackageSystem& system, const PackageArgs& args, const Packages& outdated,
                      Outcome& outcome) {
  try {
    system.track(outcome.changes, [&] { system.install(outdated, args); });
  } catch (const Error& error) {
    throw Error("An error was encountered while installing package(s): {}", error.message());
  }
  Packages failed = outdated;
  std::erase_if(failed, [&](const Package& package) { return system.has_version(package, args); });
  if (!failed.empty()) throw Error("The following packages failed to update: {}", join(names_of(failed), ", "));
}

}  // namespace

bool asks_for_nothing(const PackageArgs& args) {
  return args.pkgs.is_sequence() && !args.pkgs.truthy() && !args.sources.truthy();
}

Plan plan_installed(Context& context, const PackageStateArgs& args) {
  if (asks_for_nothing(args)) return Plan::nothing("No packages to install provided");
  return Installation(context, args).plan();
}

Plan plan_latest(Context& context, const PackageStateArgs& args) {
  if (asks_for_nothing(args)) return Plan::nothing("No packages to install provided");
  if (args.sources.truthy()) throw Error("The \"sources\" parameter is not supported.");
  const PackageSystem system(context);
  const Strings names = sorted(names_of(system.requested(args)));
  system.refresh_if_due(args.refresh, args);
  const Dict newer = system.newer_versions(names, args);
  Packages outdated;
  Strings current;
  Strings current_with_versions;
  Dict forecast;
  for (const std::string& name : names) {
    const std::string old_version = system.installed_version(name);
    if (newer.contains(name) && !(args.only_upgrade && old_version.empty())) {
      outdated.push_back({name, newer.get(name).str()});
      const bool names_version = system.manager().scheme() == VersionScheme::debian || old_version.empty();
      forecast.set(name, Dict{{"old", old_version}, {"new", names_version ? newer.get(name) : "installed"}});
    } else if (!old_version.empty() || args.only_upgrade || system.has_virtual(name, args)) {
      current.push_back(name);
      current_with_versions.push_back(fmt::format("{} ({})", name, old_version));
    } else {
      throw Error("No information found for '{}'.", name);
    }
  }
  if (outdated.empty()) return Plan::nothing(all_current(names));

  std::string would = "The following packages would be installed/upgraded: " + join(names_of(outdated), ", ");
  std::string did = "The following packages were successfully installed/upgraded: " + join(names_of(outdated), ", ");
  if (current.size() > most_named_packages) {
    would += fmt::format("\n{} packages are already up-to-date", current.size());
    did += fmt::format(" {} packages were already up-to-date", current.size());
  } else if (!current.empty()) {
    would += "\nThe following packages are already up-to-date: " + join(current_with_versions, ", ");
    did += " The following packages were already up-to-date: " + join(current, ", ");
  }
  return Plan::of(would, did, {.forecast = forecast, .apply = [system, &args, outdated](Outcome& outcome) {
                                 upgrade_packages(system, args, outdated, outcome);
                               }});
}

}  // namespace brine::modules
