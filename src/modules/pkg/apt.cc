#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "modules/pkg/deb_control.h"
#include "modules/pkg/listings.h"
#include "modules/service/manager.h"
#include "modules/shared/tool.h"
#include "os/clock.h"
#include "os/files.h"

namespace brine::modules {
namespace {

/// Without it, a name that apt does not know is tried as a regular expression.
constexpr const char* exact_names = "-oAPT::Cmd::Pattern-Only=true";

/// Even a simulation would write this log.
constexpr const char* no_planner_log = "-oDir::Log::Planner=";

os::Command unattended(Strings argv) {
  os::Command command = tool(std::move(argv));
  // Packages are set up in the machine's locale, as by hand: a database takes its encoding from it.
  command.env = {{"LC_MESSAGES", "C"},
                 {"LANGUAGE", "C"},
                 {"DEBIAN_FRONTEND", "noninteractive"},
                 {"APT_LISTBUGS_FRONTEND", "none"},
                 {"APT_LISTCHANGES_FRONTEND", "none"},
                 {"UCF_FORCE_CONFFOLD", "1"}};
  return command;
}

const char* configuration_policy(const PackageOptions& options) {
  return options.force_conf_new ? "--force-confnew" : "--force-confold";
}

Strings apt_get(const PackageOptions& options) {
  Strings argv{"apt-get", "-q", "-y", exact_names, fmt::format("-oDPkg::Options::={}", configuration_policy(options))};
  if (!options.force_conf_new) argv.push_back("-oDPkg::Options::=--force-confdef");
  if (!options.fromrepo.empty()) extend(argv, {"-t", options.fromrepo});
  if (options.skip_verify || options.force_yes) argv.push_back("--allow-unauthenticated");
  if (options.force_yes) extend(argv, {"--allow-downgrades", "--allow-change-held-packages"});
  if (options.downloadonly) argv.push_back("--download-only");
  if (!options.install_recommends) argv.push_back("--no-install-recommends");
  return argv;
}

Strings installing(const Packages& packages, const PackageOptions& options, const Strings& flags = {}) {
  Strings argv = apt_get(options);
  extend(argv, flags);
  if (options.only_upgrade) argv.push_back("--only-upgrade");
  if (options.reinstall) argv.push_back("--reinstall");
  if (!options.may_remove && !options.dist_upgrade) argv.push_back("--no-remove");
  extend(argv, {"--allow-downgrades", "install"});
  for (const auto& [name, version] : packages) argv.push_back(version.empty() ? name : name + "=" + version);
  return argv;
}

Dict apt_settings() {
  Dict settings;
  for (const std::string& assignment :
       shell_split(ask_output(tool({"apt-config", "shell", "recommends", "APT::Install-Recommends/b", "suggests",
                                    "APT::Install-Suggests/b", "archives", "Dir::Cache::archives/d"})))) {
    const Strings parts = split(assignment, "=", 1);
    settings.set(parts.front(), parts.back());
  }
  return settings;
}

bool may_hold_apt_settings(const std::string& package_file) {
  // To unpack a larger one twice would take longer than a transaction of its own.
  constexpr std::uint64_t largest_searched = 1 << 20;
  if (const auto file = os::status(package_file); !file || file->size > largest_searched) return true;
  const std::string archive = ask_output(tool({"dpkg-deb", "--fsys-tarfile", "--", package_file}));
  return contains(archive, "etc/apt/") || contains(archive, "etc/dpkg/");
}

class Apt : public PackageManager {
 public:
  using PackageManager::PackageManager;

  VersionScheme scheme() const override { return VersionScheme::debian; }

  std::string normalize(const std::string& name) const override {
    // To apt-get, a minus at the end means "remove".
    if (name.ends_with('-')) throw Error("The package name '{}' may not end with '-'", name);
    const Strings parts = split(name, ":", 1);
    return parts.size() == 2 && contains(Strings{"all", "any", architecture()}, parts[1]) ? parts[0] : name;
  }

  Versions installed() override { return listing().installed; }
  Versions leftovers() override { return listing().leftovers; }
  Versions unfinished() override { return listing().unfinished; }
  Versions to_be_purged() override { return listing().to_be_purged; }
  bool is_provided(const std::string& name) override { return listing().provided.contains(name); }

  /// Only with a pattern does dpkg-query list a package that is held from being installed.
  Strings held() override {
    struct Holds {
      std::optional<Strings> names;
    };
    auto& known = remembered<Holds>(context_).names;
    if (!known) known = query({"*"}).held;
    return *known;
  }

  Versions offered(const Strings& names, const PackageOptions&) override {
    Strings argv{"apt-cache", exact_names, "madison"};
    extend(argv, names.empty() ? split_lines(ask_output(tool({"apt-cache", "pkgnames"}))) : names);
    return parse_apt_madison(ask_output(tool(argv)));
  }

  Versions candidates(const Strings& names, const PackageOptions& options) override {
    Strings argv{"apt-cache", exact_names, "policy"};
    if (!options.fromrepo.empty()) argv.push_back("-oAPT::Default-Release=" + options.fromrepo);
    extend(argv, names);
    return parse_apt_policy(ask_output(tool(argv)));
  }

  Versions upgrades(const PackageOptions& options) override {
    Strings argv = apt_get(options);
    extend(argv, {"--simulate", no_planner_log, options.dist_upgrade ? "dist-upgrade" : "upgrade"});
    return parse_apt_simulation(ask_output(tool(argv)), "Inst");
  }

  Package inspect_file(const std::string& path) override {
    const Strings words = split_words(ask_output(tool({"dpkg-deb", "--show", "--", path})));
    if (words.size() != 2) throw Error("Failed to parse metadata for {}", path);
    return {words[0], words[1]};
  }

  std::string owner(const std::string& path) override {
    for (const std::string& line : split_lines(ask({"dpkg-query", "--search", "--", path}).out)) {
      if (!line.starts_with("diversion ")) return line.substr(0, line.find(':'));
    }
    return "";
  }

  Strings files(const std::string& name) override {
    return split_lines(ask_output(tool({"dpkg-query", "--listfiles", name})));
  }

  Dict describe(const std::string& name) override {
    const char* fields =
        "name: ${Package}\\nversion: ${Version}\\narchitecture: ${Architecture}\\npackager: ${Maintainer}\\n"
        "source: ${source:Package}\\ngroup: ${Section}\\nurl: ${Homepage}\\ndescription: ${binary:Summary}\\n";
    return parse_fields(ask_output(tool({"dpkg-query", "--show", "-f", fields, name})));
  }

  Strings unneeded() override {
    Strings names;
    for (const auto& entry :
         parse_apt_simulation(ask_output(tool({"apt-get", "--simulate", no_planner_log, "autoremove"})), "Remv")) {
      names.push_back(entry.first);
    }
    return names;
  }

  Value refresh(const PackageOptions& options) override {
    if (const auto lists = os::status("/var/lib/apt/lists"); lists && options.cache_valid_time > 0) {
      const double age = os::unix_time() - static_cast<double>(lists->modified_ns) / 1e9;
      if (age < static_cast<double>(options.cache_valid_time)) return Dict{};
    }
    return parse_apt_update(transact(tool({"apt-get", "-q", "update"})).out);
  }

  void install(const Packages& packages, const PackageOptions& options) override {
    transact(unattended(installing(packages, options)));
  }

  std::unique_ptr<Preview> preview(const Packages& packages, const PackageOptions& options) override {
    const Dict settings = apt_settings();
    if (settings.get("suggests") == "true") return nullptr;
    const std::string simulation = ask_output(tool(installing(packages, options, {"--simulate", no_planner_log})));
    const Versions added = parse_apt_simulation(simulation, "Inst");
    const auto is_plain_addition = [&](const auto& entry) {
      return !contains(entry.first, ":") && !listing().installed.contains(entry.first);
    };
    if (!std::ranges::all_of(added, is_plain_addition) || contains(simulation, "\nRemv ") ||
        contains(simulation, "\nPurg "))
      return nullptr;

    // Only a package's file tells whether it has scripts.
    transact(unattended(installing(packages, options, {"--download-only"})));
    auto preview = std::make_unique<Preview>(Preview{.provided = listing().provided});
    const bool with_recommends = options.install_recommends && settings.get("recommends") != "false";
    for (const auto& [name, versions] : added) {
      const auto path = downloaded_file(settings.get("archives").str(), name, versions.front());
      if (!path) return nullptr;  // as from a "file:" source, which apt does not copy
      NewPackage& package = preview->packages[name];
      package = parse_deb_info(ask_output(tool({"dpkg-deb", "--info", "--", *path})), with_recommends);
      package.sways_manager = package.has_scripts || may_hold_apt_settings(*path);
    }
    return preview;
  }

  void finish_interrupted(const PackageOptions& options) override {
    const Strings argv{"dpkg", "--configure", "--pending", "--force-confdef", configuration_policy(options)};
    attempt_change(context_, unattended(outside_own_unit(context_, argv)));
  }

  void install_files(const Strings& paths, const PackageOptions& options) override {
    Strings argv{"dpkg", "--install", configuration_policy(options)};
    if (options.skip_verify) argv.push_back("--force-bad-verify");
    extend(argv, paths);
    transact(unattended(argv));
  }

  void remove(const Packages& packages, bool purge) override {
    Strings argv{"apt-get", "-q", "-y", exact_names, purge ? "purge" : "remove"};
    for (const Package& package : packages) argv.push_back(package.name);
    transact(unattended(argv));
  }

  void remove_unneeded(bool purge) override {
    transact(unattended({"apt-get", "-q", "-y", purge ? "autopurge" : "autoremove"}));
  }

  void upgrade(const PackageOptions& options) override {
    Strings argv = apt_get(options);
    argv.push_back(options.dist_upgrade ? "dist-upgrade" : "upgrade");
    transact(unattended(argv));
  }

  void set_held(const std::string& name, bool held) override {
    transact(tool({"apt-mark", held ? "hold" : "unhold", name}));
  }

 private:
  /// dpkg's own, which is not the kernel's on a 32-bit system with a 64-bit kernel.
  const std::string& architecture() const {
    struct Architecture {
      std::string name;
    };
    std::string& name = context_.cache<Architecture>().name;
    if (name.empty()) name = strip(ask_output(tool({"dpkg", "--print-architecture"})));
    return name;
  }

  std::optional<std::string> downloaded_file(const std::string& folder, const std::string& name,
                                             const std::string& version) const {
    for (const std::string& kind : {architecture(), std::string("all")}) {
      std::string path = fmt::format("{}{}_{}_{}.deb", folder, name, replace_all(version, ":", "%3a"), kind);
      if (os::is_file(path)) return path;
    }
    return std::nullopt;
  }

  DpkgListing query(const Strings& patterns) const {
    Strings argv{"dpkg-query", "--show", "-f", dpkg_query_format};
    extend(argv, patterns);
    return parse_dpkg_query(ask_output(tool(argv)), architecture());
  }

  const DpkgListing& listing() {
    auto& known = remembered<std::optional<DpkgListing>>(context_);
    if (!known) known = read_dpkg_status();
    if (!known) known = query({});
    return *known;
  }
};

}  // namespace

std::unique_ptr<PackageManager> make_apt(Context& context) { return std::make_unique<Apt>(context); }

}  // namespace brine::modules
