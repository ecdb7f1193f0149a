// Packages that are not installed: what the repositories say of them, and their files in the manager's cache.

#include <algorithm>

#include "base/data.h"
#include "base/regex.h"
#include "function/registry.h"
#include "modules/pkg/packages.h"
#include "modules/pkg/zypper.h"
#include "modules/shared/confirm.h"
#include "modules/shared/packaged_tool.h"
#include "os/clock.h"
#include "os/path.h"
#include "os/place.h"

namespace brine::modules {
namespace {

struct QueryArgs {
  Strings names;
  Value fields;
  bool refresh = false;
  std::string root;
};

/// By name and version.
Dict downloaded_files(const PackageSystem& system, const std::string& root) {
  const VersionScheme scheme = system.manager().scheme();
  const char* pattern = scheme == VersionScheme::debian   ? "*.deb"
                        : scheme == VersionScheme::pacman ? "*.pkg.tar*"
                                                          : "*.rpm";
  Dict by_name;
  for (const char* cache : {"apt", "dnf", "libdnf5", "yum", "zypp/packages", "pacman"}) {
    os::walk(os::real_path(root + "/var/cache/" + cache),
             [&](const os::Place& place, const os::FileStatus& status, int) {
               const std::string name = os::base_name(place.path());
               if (!status.is_file() || !glob_match(pattern, name) || name.ends_with(".sig") || name.ends_with(".part"))
                 return name != "partial";
               const Package package = system.manager().inspect_file(place.path());
               const std::int64_t seconds = status.changed_ns / 1'000'000'000;
               const std::string key = system.manager().normalize(package.name);
               if (!by_name.contains(key)) by_name.set(key, Dict{});
               by_name.at(key).edit_dict().set(
                   package.version, Dict{{"path", place.path()},
                                         {"size", status.size},
                                         {"creation_date_time_t", seconds},
                                         {"creation_date_time", os::format_time(static_cast<double>(seconds),
                                                                                "%Y-%m-%dT%H:%M:%S", os::Zone::utc)}});
               return true;
             });
  }
  return by_name;
}

const Dict& downloads(Context& context) {
  struct Downloads {
    std::optional<Dict> files;
  };
  if (!remembered<Downloads>(context).files) {
    Dict files = downloaded_files(PackageSystem(context), "");
    remembered<Downloads>(context).files = std::move(files);
  }
  return remembered<Downloads>(context).files.value();
}

bool is_downloaded(Context& context, const Package& package, const PackageArgs& args) {
  const Value versions = downloads(context).get(package.name);
  if (versions.is_none()) return false;
  const VersionRule rule = PackageSystem(context).rule_of(package, args);
  const Strings found = versions.as_dict().key_names();
  return std::any_of(found.begin(), found.end(), [&](const std::string& version) { return rule.accepts(version); });
}

void download(Context& context, const Packages& packages, PackageArgs args) {
  const PackageSystem system(context);
  system.refresh_if_due(args.refresh, args);
  args.downloadonly = true;
  // apt fetches nothing for a package that is installed, unless it is to be installed again.
  args.reinstall = system.manager().scheme() != VersionScheme::rpm;
  system.manager().install(system.resolve(packages, args), args);
  context.machine_may_have_changed();
}

Plan downloaded(Context& context, const PackageArgs& args) {
  if (args.pkgs.is_sequence() && !args.pkgs.truthy()) return Plan::nothing("No packages to download provided");
  Packages missing = PackageSystem(context).requested(args);
  const bool has_versions =
      std::any_of(missing.begin(), missing.end(), [](const Package& package) { return !package.version.empty(); });
  std::erase_if(missing, [&](const Package& package) { return is_downloaded(context, package, args); });
  if (missing.empty()) {
    return Plan::nothing(fmt::format("All specified packages{} are already downloaded",
                                     has_versions ? " (matching specified versions)" : ""));
  }
  const std::string names = join(names_of(missing), ", ");
  return Plan::of("The following packages would be downloaded: " + names, "Packages downloaded: " + names,
                  {.apply = [&context, &args, missing](Outcome& outcome) {
                    const Dict before = downloads(context);
                    download(context, missing, args);
                    // With apt, Salt reports no changes.
                    if (package_manager(context)->scheme() == VersionScheme::debian) return;
                    for (const auto& [name, files] : downloads(context)) {
                      const Value& old = before.get(name.str());
                      if (old != files)
                        outcome.changes.set(name, Dict{{"old", old.is_none() ? "" : old}, {"new", files}});
                    }
                  }});
}

Value list_downloaded(Context& context, const QueryArgs& args) {
  return downloaded_files(PackageSystem(context), args.root);
}

Strings asked_names(Context& context, const QueryArgs& args) {
  if (args.refresh) PackageSystem(context).refresh({});
  for (const std::string& name : args.names) operand(name, "package");
  return args.names;
}

Value show(Context& context, const QueryArgs& args) {
  static const Regex field(R"(^([\w-]+): *(.*?) *$)", {.multiline = true});
  if (package_manager(context)->scheme() != VersionScheme::debian)
    throw Error("Only apt has pkg.show; see pkg.info_installed");
  Strings argv{"apt-cache", "show"};
  extend(argv, asked_names(context, args));
  const Strings wanted = comma_list(to_lower(join(to_strings(args.fields), ",")));
  Dict by_name;
  for (const std::string& record : split(args.names.empty() ? "" : to_valid_utf8(ask(argv).out), "\n\n")) {
    Dict fields;
    for (const RegexMatch& match : field.find_all(record)) fields.set(match[1], match[2]);
    const Value name = fields.get("Package");
    const Value version = fields.get("Version");
    if (name.is_none() || version.is_none()) continue;
    for (const std::string& key : fields.key_names()) {
      if (key == "Package" || key == "Version" || (args.fields.truthy() && !contains(wanted, to_lower(key))))
        fields.erase(key);
    }
    merge_into(by_name, {{name, Dict{{version, fields}}}});
  }
  return by_name;
}

Value search(Context& context, const QueryArgs& args) {
  if (uses_zypper(context)) return search_with_zypper(asked_names(context, args));
  const VersionScheme scheme = package_manager(context)->scheme();
  Strings argv = scheme == VersionScheme::debian   ? Strings{"apt-cache", "search"}
                 : scheme == VersionScheme::pacman ? Strings{"pacman", "-Ss"}
                                                   : Strings{dnf_program(), "--quiet", "search"};
  extend(argv, asked_names(context, args));
  const Regex row(scheme == VersionScheme::debian   ? R"(^(\S+) - (.*)$)"
                  : scheme == VersionScheme::pacman ? R"(^\S+/(\S+) .*\n +(.*)$)"
                                                    : R"(^ ?(\S+)\.\w+(?: *: |\t)(.*)$)",
                  {.multiline = true});
  const std::string listing = to_valid_utf8(ask(argv).out);
  Dict by_name;
  for (const RegexMatch& match : row.find_all(listing)) by_name.set(match[1], Dict{{"summary", match[2]}});
  return by_name;
}

}  // namespace

void declare_pkg_archives(Module& module) {
  const std::string_view refresh_doc = "Renew the package index first.";
  auto state = module.state("pkg.downloaded", &confirmed<PackageArgs, &downloaded>,
                            "Have packages in the manager's cache, without installing them.");
  state.required("name", &PackageArgs::name, "The package, unless `pkgs` is given.")
      .optional("version", &PackageArgs::version, "Its version, or a rule such as >=1.2.")
      .optional("pkgs", &PackageArgs::pkgs, "Several packages, each a name or a dict of a name and a version.")
      .optional("refresh", &PackageArgs::refresh, refresh_doc);
  declare_install_options(state).example("postgresql:\n  pkg.downloaded");
  module.function("pkg.list_downloaded", &list_downloaded, "Return the package files in the manager's cache.")
      .optional("root", &QueryArgs::root, "The root of another system.")
      .example("salt '*' pkg.list_downloaded");
  module.function("pkg.show", &show, "Return apt's records of packages, by name and version.")
      .rest("names", &QueryArgs::names, "The packages, which may be globs.")
      .optional("refresh", &QueryArgs::refresh, refresh_doc)
      .optional("filter", &QueryArgs::fields, "Only these fields.")
      .example("salt '*' pkg.show nginx filter=description");
  module.function("pkg.search", &search, "Return the packages whose name or description matches, with their summaries.")
      .required("criteria", &QueryArgs::names, "A word, or a list of words that must all match; for zypper, any.")
      .optional("refresh", &QueryArgs::refresh, refresh_doc)
      .example("salt '*' pkg.search nginx");
}

}  // namespace brine::modules
