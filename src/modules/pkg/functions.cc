#include <algorithm>

#include "base/text.h"
#include "function/registry.h"
#include "modules/pkg/packages.h"
#include "modules/shared/source.h"
#include "modules/shared/tool.h"

namespace brine::modules {
namespace {

struct QueryArgs : PackageOptions {
  Strings names;
  bool refresh = true;
  bool versions_as_list = false;
  bool removed = false;
  bool purge_desired = false;
  bool failhard = false;
};

struct UpgradesArgs : PackageOptions {
  UpgradesArgs() { dist_upgrade = true; }
  bool refresh = true;
};

struct CompareArgs {
  std::string left;
  std::string right;
  bool ignore_epoch = false;
};

struct AutoremoveArgs {
  bool list_only = false;
  bool purge = false;
};

const Strings& checked_names(const QueryArgs& args) {
  for (const std::string& name : args.names) operand(name, "package name");
  return args.names;
}

/// A question about one name gets a bare answer.
Value one_or_all(const Strings& names, Dict answers) {
  if (names.empty()) return "";
  return names.size() == 1 && answers.contains(names.front()) ? answers.get(names.front()) : Value(std::move(answers));
}

Dict to_dict(const Versions& packages, bool as_lists) {
  Dict result;
  for (const auto& [name, versions] : packages)
    result.set(name, as_lists ? Value(versions) : Value(join(versions, ",")));
  return result;
}

Value list_pkgs(Context& context, const QueryArgs& args) {
  const PackageSystem system(context);
  if (args.purge_desired && !args.removed) return to_dict(system.manager().to_be_purged(), args.versions_as_list);
  return to_dict(args.removed ? system.manager().leftovers() : system.installed(), args.versions_as_list);
}

Value version(Context& context, const QueryArgs& args) {
  const PackageSystem system(context);
  Versions found;
  for (const std::string& name : args.names) {
    if (!contains(name, "*")) {
      const auto entry = system.installed().find(name);
      found[name] = entry == system.installed().end() ? Strings{} : entry->second;
      continue;
    }
    for (const auto& entry : system.installed()) {
      if (glob_match(name, entry.first)) found.insert(entry);
    }
  }
  return one_or_all(args.names, to_dict(found, args.versions_as_list));
}

Value latest_version(Context& context, const QueryArgs& args) {
  const PackageSystem system(context);
  system.refresh_if_due(args.refresh && !args.names.empty(), args);
  const Dict newer = system.newer_versions(checked_names(args), args);
  Dict answers;
  for (const std::string& name : args.names) answers.set(name, newer.contains(name) ? newer.get(name) : "");
  return one_or_all(args.names, answers);
}

Value upgrade_available(Context& context, const QueryArgs& args) { return latest_version(context, args).truthy(); }

Value list_upgrades(Context& context, const UpgradesArgs& args) {
  const PackageSystem system(context);
  system.refresh_if_due(args.refresh, args);
  return to_dict(system.manager().upgrades(args), false);
}

Value list_repo_pkgs(Context& context, const QueryArgs& args) {
  const PackageSystem system(context);
  const bool has_globs = has_glob_characters(join(args.names, ""));
  Versions offered = system.manager().offered(has_globs ? Strings{} : checked_names(args), args);
  std::erase_if(offered, [&](const auto& entry) {
    return has_globs && std::none_of(args.names.begin(), args.names.end(),
                                     [&](const auto& glob) { return glob_match(glob, entry.first); });
  });
  for (auto& entry : offered) {
    std::sort(entry.second.begin(), entry.second.end(), [&](const std::string& left, const std::string& right) {
      return compare_versions(system.manager().scheme(), left, right) > 0;
    });
  }
  return to_dict(offered, true);
}

Value refresh_db(Context& context, const QueryArgs& args) {
  const PackageSystem system(context);
  Value report = system.refresh(args);
  // The others always fail when a source does.
  if (!args.failhard || system.manager().scheme() != VersionScheme::debian || !report.is_dict()) return report;
  for (const auto& [source, fetched] : report.as_dict()) {
    if (fetched == Value(false)) throw Error("Error getting repos: {}", source);
  }
  return report;
}

Value version_cmp(Context& context, const CompareArgs& args) {
  const VersionScheme scheme = package_manager(context)->scheme();
  if (args.ignore_epoch) return compare_versions(scheme, without_epoch(args.left), without_epoch(args.right));
  return compare_versions(scheme, args.left, args.right);
}

Value owner(Context& context, const QueryArgs& args) {
  Dict owners;
  for (const std::string& path : args.names) owners.set(path, package_manager(context)->owner(path));
  return one_or_all(args.names, owners);
}

Value file_list(Context& context, const QueryArgs& args) {
  Strings files;
  for (const std::string& name : checked_names(args)) extend(files, package_manager(context)->files(name));
  return Dict{{"errors", List{}}, {"files", files}};
}

Value info_installed(Context& context, const QueryArgs& args) {
  Dict facts;
  for (const std::string& name : checked_names(args)) facts.set(name, package_manager(context)->describe(name));
  return facts;
}

Value normalize_name(Context& context, const PackageArgs& args) {
  return package_manager(context)->normalize(args.name);
}
Value list_holds(Context& context, const NoArgs&) { return package_manager(context)->held(); }

Value install(Context& context, const PackageArgs& given) {
  const PackageSystem system(context);
  PackageArgs args = given;
  args.sysupgrade = args.sysupgrade || args.refresh == true;  // Arch supports no partial upgrades
  system.refresh_if_due(args.refresh.value_or(false), args);
  Dict changes;
  system.track(changes, [&] {
    if (!args.sources.truthy()) {
      if (const Packages packages = system.requested(args); !packages.empty()) system.install(packages, args);
      return;
    }
    Strings paths;
    for (const Package& file : system.requested_files(args)) {
      paths.push_back(fetch_source(context, {.url = file.version, .saltenv = args.saltenv, .skip_verify = true}));
    }
    system.manager().install_files(paths, args);
  });
  return changes;
}

template <bool purge>
Value remove_packages(Context& context, const PackageArgs& args) {
  const PackageSystem system(context);
  Packages packages = system.requested(args);
  std::erase_if(packages, [&](const Package& package) { return !system.is_removable(package, args, purge); });
  Dict changes;
  if (!packages.empty()) system.remove(changes, packages, args, purge);
  return changes;
}

Value upgrade(Context& context, const PackageArgs& args) {
  const PackageSystem system(context);
  system.check_limits(args);
  system.refresh_if_due(args.refresh.value_or(true), args);
  Dict changes;
  system.track(changes, [&] {
    if (args.name.empty() && !args.pkgs.truthy()) return system.manager().upgrade(args);
    Packages outdated;
    for (const auto& [name, newest] : system.newer_versions(names_of(system.requested(args)), args)) {
      if (system.installed().contains(name.str())) outdated.push_back({name.str(), newest.str()});
    }
    if (!outdated.empty()) system.upgrade(outdated, args);
  });
  return changes;
}

Value autoremove(Context& context, const AutoremoveArgs& args) {
  const PackageSystem system(context);
  if (args.list_only) return system.manager().unneeded();
  Dict changes;
  system.track(changes, [&] { system.manager().remove_unneeded(args.purge); });
  return changes;
}

template <bool held>
Value set_holds(Context& context, const PackageArgs& args) {
  const PackageSystem system(context);
  const Packages packages = args.sources.truthy() ? system.requested_files(args) : system.requested(args);
  if (packages.empty()) throw Error("One of name, pkgs, or sources must be specified.");
  Dict reports;
  for (const Package& package : packages)
    reports.set(package.name, system.set_held(operand(package.name, "package name"), held, false));
  return reports;
}

void declare_queries(Module& module) {
  using A = QueryArgs;
  const auto about = [&](std::string_view name, auto body, std::string_view doc, std::string_view example) {
    return module.function(name, body, doc).rest("names", &A::names, "What to ask about.").example(example);
  };
  const std::string_view refresh_doc = "Renew the package index first.";
  module.function("pkg.list_pkgs", &list_pkgs, "Return the installed packages and their versions.")
      .optional("versions_as_list", &A::versions_as_list, "Give each package a list of versions.")
      .optional("removed", &A::removed, "List removed packages whose configuration is left.")
      .optional("purge_desired", &A::purge_desired, "apt: list the packages that are selected for purging.")
      .unsupported({"attr"})
      .inert({"use_context"}, "The listing is never stale.")
      .example("salt '*' pkg.list_pkgs");
  about("pkg.version", &version, "Return installed versions; empty for what is not installed.",
        "salt '*' pkg.version nginx")
      .optional("versions_as_list", &A::versions_as_list, "Give each package a list of versions.")
      .warns_of_unknown();
  auto latest =
      about("pkg.latest_version", &latest_version, "Return the versions that are newer than what is installed.",
            "salt '*' pkg.latest_version nginx");
  declare_repository_options(latest).optional("refresh", &A::refresh, refresh_doc);
  module.function_alias("pkg.available_version", "pkg.latest_version");
  auto available = about("pkg.upgrade_available", &upgrade_available, "Return whether a newer version is offered.",
                         "salt '*' pkg.upgrade_available nginx");
  declare_repository_options(available).optional("refresh", &A::refresh, refresh_doc);
  auto offered = about("pkg.list_repo_pkgs", &list_repo_pkgs, "Return every offered version, newest first.",
                       "salt '*' pkg.list_repo_pkgs 'nginx*'");
  declare_repository_options(offered);
  about("pkg.info_installed", &info_installed, "Describe installed packages.", "salt '*' pkg.info_installed bash");
  about("pkg.owner", &owner, "Return the packages that own paths.", "salt '*' pkg.owner /usr/bin/env");
  about("pkg.file_list", &file_list, "List the files of packages.", "salt '*' pkg.file_list nginx");
  auto upgrades = module.function("pkg.list_upgrades", &list_upgrades, "Return the packages that can be upgraded.");
  upgrades.optional("refresh", &UpgradesArgs::refresh, refresh_doc)
      .optional("dist_upgrade", &UpgradesArgs::dist_upgrade, "apt: count upgrades that add or remove packages.");
  declare_repository_options(upgrades).example("salt '*' pkg.list_upgrades");
  auto refresh = module.function("pkg.refresh_db", &refresh_db, "Renew the package index.");
  declare_repository_options(refresh)
      .optional("force", &A::force_refresh, "zypper: fetch even an index that has not changed.")
      .optional("failhard", &A::failhard, "Fail when any source does.")
      .example("salt '*' pkg.refresh_db");
  module.function("pkg.version_cmp", &version_cmp, "Return -1, 0 or 1, by the package manager's ordering.")
      .required("pkg1", &CompareArgs::left, "A version.")
      .required("pkg2", &CompareArgs::right, "Another.")
      .optional("ignore_epoch", &CompareArgs::ignore_epoch, "Compare them without their epochs.")
      .self_contained()
      .example("salt '*' pkg.version_cmp 1.2-1 1.10-1");
  module.function("pkg.normalize_name", &normalize_name, "Drop the machine's own architecture from a name.")
      .required("name", &PackageArgs::name, "The package.")
      .self_contained()
      .example("salt '*' pkg.normalize_name zsh:amd64");
  module.function("pkg.list_holds", &list_holds, "List the held packages.").example("salt '*' pkg.list_holds");
}

}  // namespace

void declare_pkg_functions(Module& module) {
  declare_queries(module);
  using A = PackageArgs;
  const auto on_packages = [&](std::string_view name, auto body, std::string_view doc, std::string_view example) {
    return module.function(name, body, doc)
        .optional("name", &A::name, "The package, or several joined by commas.")
        .optional("pkgs", &A::pkgs, "A list of names, or of {name: version}.")
        .optional("version", &A::version, "The version of `name`: exact, a glob or a range.")
        .unsupported({"root"})
        .warns_of_unknown()
        .example(example);
  };
  const std::string_view sources_doc = "A list of {name: package file}.";
  auto installing =
      on_packages("pkg.install", &install, "Install packages; return all that changed.", "salt '*' pkg.install nginx");
  declare_install_options(installing)
      .optional("refresh", &A::refresh, "Renew the package index first.")
      .optional("sources", &A::sources, sources_doc);
  auto upgrading = module.function("pkg.upgrade", &upgrade, "Upgrade packages; return all that changed.");
  upgrading.optional("refresh", &A::refresh, "Renew the package index first; it is by default.")
      .optional("dist_upgrade", &A::dist_upgrade, "apt, zypper: add and remove packages where an upgrade needs it.")
      .unsupported({"root"})
      .optional("name", &A::name, "Upgrade only this package.")
      .optional("pkgs", &A::pkgs, "Upgrade only these packages.");
  declare_install_options(upgrading).example("salt '*' pkg.upgrade");
  on_packages("pkg.remove", &remove_packages<false>, "Remove packages.", "salt '*' pkg.remove telnetd");
  on_packages("pkg.purge", &remove_packages<true>, "Remove packages and their configuration.",
              "salt '*' pkg.purge telnetd");
  on_packages("pkg.hold", &set_holds<true>, "Keep packages at their versions.", "salt '*' pkg.hold postgresql")
      .optional("sources", &A::sources, sources_doc);
  on_packages("pkg.unhold", &set_holds<false>, "Let held packages be upgraded.", "salt '*' pkg.unhold postgresql")
      .optional("sources", &A::sources, sources_doc);
  module.function("pkg.autoremove", &autoremove, "Remove packages that nothing needs any more.")
      .optional("list_only", &AutoremoveArgs::list_only, "Only list them.")
      .optional("purge", &AutoremoveArgs::purge, "Remove their configuration too.")
      .example("salt '*' pkg.autoremove");
}

}  // namespace brine::modules
