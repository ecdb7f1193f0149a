// pip.installed, pip.removed and pip.uptodate.

#include <algorithm>

#include "base/regex.h"
#include "base/text.h"
#include "function/registry.h"
#include "modules/pip/pip.h"
#include "modules/shared/forecast.h"
#include "modules/shared/plan_once.h"
#include "modules/shared/resource.h"
#include "modules/shared/source.h"
#include "modules/shared/tool.h"

namespace brine::modules {
namespace {

using namespace pip;
using Requirements = std::vector<Requirement>;

struct PackageArgs : InstallOptions {
  std::string name;
  Value packages;
  std::string pip_bin;
};

InstallOptions options_of(const PackageArgs& args) {
  InstallOptions options = args;
  if (options.bin_env.empty()) options.bin_env = args.pip_bin;
  return options;
}

Requirements wanted_by(const PackageArgs& args) {
  if (!args.packages.truthy()) return {Requirement::parse(args.name)};
  if (!args.packages.is_sequence()) throw Error(args.packages.pos(), "pkgs argument must be formatted as a list");
  Requirements wanted;
  for (const Value& item : args.packages.as_list()) {
    if (!item.is_dict()) {
      wanted.push_back(Requirement::parse(item.str()));
      continue;
    }
    for (const auto& [name, version] : item.as_dict())
      wanted.push_back(Requirement::parse(name.str() + " " + version.str()));
  }
  return wanted;
}

std::string shown(const Requirements& packages, std::string_view separator) {
  Strings texts;
  for (const Requirement& package : packages) texts.push_back(package.shown());
  return join(texts, separator);
}

std::string after(Strings lines, std::string last) {
  lines.push_back(std::move(last));
  return join(lines, "\n");
}

std::string error_of(const os::CommandResult& result) {
  return to_valid_utf8(fmt::format("Error: {} {}", rstrip(result.out), rstrip(result.err)));
}

/// Runs pip, and returns the version of each package that it has installed, also again or out of the listing's sight.
Dict install_and_compare(Context& context, const InstallOptions& options, const Requirements& packages,
                         std::string_view failure) {
  const Dict before = installed_packages(context, options);
  const os::CommandResult result = install(context, options, packages);
  if (result.status != 0) throw Error("{} {}", failure, error_of(result));
  Dict fresh;
  static const Regex summary("^Successfully installed (.*)", {.multiline = true});
  if (const auto match = summary.search(result.out)) {
    for (const std::string& word : split_words((*match)[1])) {
      const std::size_t dash = word.rfind('-');
      if (dash != std::string::npos) fresh.set(normal_name(word.substr(0, dash)), word.substr(dash + 1));
    }
  }
  for (const auto& [name, version] : installed_packages(context, options)) {
    if (before.get(name.str()) != version) fresh.set(name, version);
  }
  return fresh;
}

/// Why `package` needs no work, or nothing when it does.
std::optional<std::string> reason_to_keep(Context& context, const InstallOptions& options, const Requirement& package) {
  const Dict installed = installed_packages(context, options);
  if (options.ignore_installed || options.force_reinstall || !package.is_met_by(installed)) return std::nullopt;
  std::string already = fmt::format("Python package {} was already installed", package.shown());
  if (!options.upgrade) return already;
  // Of an address, or of an index that only `extra_args` name, nothing is known before pip has tried.
  if (contains(package.text, "/") || contains(Value(options.extra_args).repr(), "/")) return std::nullopt;
  std::optional<Strings> versions = available_versions(context, options, package.name);
  if (!versions) return std::nullopt;
  const bool takes_prereleases = options.pre_releases || std::ranges::any_of(package.clauses, [](const auto& clause) {
                                   return !prerelease_kind(clause.version).empty();
                                 });
  std::erase_if(*versions, [&](const std::string& version) {
    return !package.allows(version) || (!takes_prereleases && !prerelease_kind(version).empty());
  });
  if (versions->empty()) {
    return fmt::format(
        "Python package {} was already installed and\nthe available upgrade doesn't fulfills the version "
        "requirements",
        package.name);
  }
  if (compare_versions(versions->back(), installed.get(package.name).str()) > 0) return std::nullopt;
  return already;
}

std::string all_installed(const InstallOptions& options) {
  return fmt::format("All specified packages are already installed{}", options.upgrade ? " and up-to-date" : "");
}

void install_missing(Context& context, const InstallOptions& options, const Requirements& missing, Strings kept,
                     Outcome& outcome) {
  const Dict fresh = install_and_compare(
      context, options, missing, after(kept, fmt::format("Failed to install packages: {}.", shown(missing, ", "))));
  const Dict installed = installed_packages(context, options);
  for (const Requirement& package : missing) {
    if (package.name.empty()) {
      if (!fresh.empty()) outcome.changes.set(package.shown() + "==???", "Installed");
    } else if (package.is_met_by(fresh)) {
      outcome.changes.set(fmt::format("{}=={}", package.name, fresh.get(package.name)), "Installed");
      if (!package.is_met_by(installed)) {
        outcome.warnings.push_back(fmt::format("pip installed {} where `pip list` does not look", package.name));
      }
    } else if (!package.is_met_by(installed) && !package.has_marker) {
      return outcome.fail(fmt::format("pip reported no error, but {} is not installed", package.shown()));
    }
  }
  outcome.comment = after(
      std::move(kept), outcome.changes.empty() ? all_installed(options) : "All packages were successfully installed");
}

Plan packages_installed(Context& context, const InstallOptions& options, const Requirements& wanted) {
  const std::string would = wanted.size() > 1
                                ? "Python package(s) set to be installed:\n" + shown(wanted, "\n")
                                : fmt::format("Python package {} is set to be installed", shown(wanted, ""));
  return plan_once(context, {would}, [&] {
    Requirements missing;
    Strings kept;
    for (const Requirement& package : wanted) {
      if (auto reason = reason_to_keep(context, options, package)) {
        kept.push_back(std::move(*reason));
      } else {
        missing.push_back(package);
      }
    }
    if (missing.empty()) return Plan::nothing(after(kept, all_installed(options)));
    return Plan::of(would, "", {.apply = [&context, options, missing, kept](Outcome& outcome) {
                      install_missing(context, options, missing, kept, outcome);
                    }});
  });
}

Plan files_installed(Context& context, const InstallOptions& options) {
  const std::string files = options.requirements.truthy() ? without_credentials(options.requirements.str()) : "";
  const std::string checkout = options.editable.truthy() ? Requirement{options.editable.str()}.shown() : "";
  const auto sentences = [files, checkout](const std::string& of_files, const std::string& of_checkout) {
    return files.empty() ? of_checkout : checkout.empty() ? of_files : of_files + " " + of_checkout;
  };
  const std::string would = sentences(
      fmt::format("Requirements file '{}' will be processed.", files),
      fmt::format("Package will be installed in editable mode (i.e. setuptools \"develop mode\") from {}.", checkout));
  const auto apply = [=, &context](Outcome& outcome) {
    const std::string failure = sentences(fmt::format("Unable to process requirements file \"{}\"", files),
                                          fmt::format("Unable to install from VCS checkout {}.", checkout));
    const bool changed = !install_and_compare(context, options, {}, failure).empty();
    if (!files.empty() && changed) outcome.changes.set("requirements", true);
    if (!checkout.empty()) outcome.changes.set("editable", true);
    outcome.comment = sentences(changed ? fmt::format("Successfully processed requirements file {}.", files)
                                        : "Requirements were already installed.",
                                fmt::format("Package successfully installed from VCS checkout {}.", checkout));
  };
  return Plan::of(would, "", {.apply = apply});
}

Plan installed(Context& context, const PackageArgs& args) {
  const InstallOptions options = options_of(args);
  check_options(context, options);
  if (!args.requirements.truthy() && !args.editable.truthy())
    return packages_installed(context, options, wanted_by(args));
  Plan plan = files_installed(context, options);
  if (args.packages.truthy()) plan.warnings.emplace_back("'pkgs' has no effect beside 'requirements' or 'editable'");
  return plan;
}

Plan removed(Context& context, const PackageArgs& args) {
  const Requirement package = Requirement::parse(args.name);
  const auto remove = [&context, &args, package] {
    const os::CommandResult result = uninstall(context, args, {{.text = package.name}});
    if (result.status != 0) throw Error("Could not remove package. {}", error_of(result));
  };
  return without_forecast(
      plan_absent(context, [&context, &args, package] { return package.is_met_by(installed_packages(context, args)); },
                  "Package is not installed.",
                  {fmt::format("Package {} is set to be removed", args.name),
                   "Package was successfully removed.",
                   {{args.name, "Removed"}},
                   remove}));
}

Plan uptodate(Context& context, const PackageArgs& args) {
  const std::string would = "System update will be performed";
  return plan_once(context, {would}, [&] {
    if (outdated_packages(context, args).empty()) return Plan::nothing("System is already up-to-date.");
    return Plan::of(would, "Upgrade successful.", {.apply = [&context, &args](Outcome& outcome) {
                      const Dict report = upgrade_all(context, args);
                      const bool succeeded = report.get("result").truthy();
                      // Salt reports the whole return of pip.upgrade as the changes of a success.
                      outcome.changes = succeeded ? report : report.get("changes").as_dict();
                      if (!succeeded) outcome.fail(report.get("comment").str());
                    }});
  });
}

Declaration<PackageArgs> with_environment(Declaration<PackageArgs> declaration) {
  return declaration.optional("bin_env", &PackageArgs::bin_env, "A virtualenv, a Python or a pip; python3 without it.")
      .optional("user", &PackageArgs::user, "The account that runs pip.")
      .optional("cwd", &PackageArgs::cwd, "The folder to run in.")
      .inert({"use_vt"}, "It changes only how output reaches the log.");
}

}  // namespace

void declare_pip_states(Module& module) {
  declare_install_options(module.state("pip.installed", &installed, "Have Python packages installed.")
                              .required("name", &PackageArgs::name, "A requirement, such as `django >= 4, < 5`.")
                              .optional("pkgs", &PackageArgs::packages, "Several, in place of `name`.")
                              .optional("pip_bin", &PackageArgs::pip_bin, "An older name for `bin_env`."))
      .inert({"repo"}, "Salt does nothing with it.");
  with_environment(module.state("pip.removed", &removed, "Have a Python package not installed.")
                       .required("name", &PackageArgs::name, "Its name.")
                       .optional("requirements", &PackageArgs::requirements, "Files that list more to remove with it."))
      .optional("log", &PackageArgs::log, "A file for pip's full log.")
      .optional("proxy", &PackageArgs::proxy, "The proxy.")
      .optional("timeout", &PackageArgs::timeout, "Seconds to wait for a connection.");
  with_environment(module.state("pip.uptodate", &uptodate, "Have the latest version of every installed package.")
                       .required("name", &PackageArgs::name, "Any name."));
}

}  // namespace brine::modules
