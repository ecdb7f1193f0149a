#pragma once

#include <functional>

#include "function/declaration.h"
#include "modules/pkg/manager.h"

/// What the functions and states of `pkg` share, whichever manager the machine has.
namespace brine::modules {

struct PackageArgs : PackageOptions {
  std::string name;
  std::string version;
  Value pkgs;
  Value sources;
  std::optional<bool> refresh;
  bool normalize = true;
  bool ignore_epoch = false;
  bool allow_updates = false;
  bool update_holds = false;
  std::string debconf;
  std::string saltenv;
};

/// The packages of this machine. It may be copied, and must not outlive its Context.
class PackageSystem {
 public:
  explicit PackageSystem(Context& context);

  PackageManager& manager() const { return *manager_; }
  /// One listing serves until the machine may have changed, which also ends the reference.
  const Versions& installed() const;
  /// Joined by commas; empty when the package is not installed.
  std::string installed_version(const std::string& name) const;

  /// The packages that `pkgs`, or else `name` and `version`, ask for, with the version rules as they were written.
  Packages requested(const PackageArgs& args) const;
  /// The entries of `sources`, with an address in place of each version.
  Packages requested_files(const PackageArgs& args) const;
  VersionRule rule_of(const Package& package, const PackageArgs& args) const;
  bool has_version(const Package& package, const PackageArgs& args) const;
  /// Whether no repository has a package of that name, and an installed one provides it.
  bool has_virtual(const std::string& name, const PackageArgs& args) const;

  /// Throws for an option that narrows an upgrade and that this manager does not know.
  void check_limits(const PackageOptions& options) const;

  /// When `refresh` is true, or when it is left out and this run has not yet renewed the index.
  void refresh_if_due(std::optional<bool> refresh, const PackageOptions& options) const;
  Value refresh(const PackageOptions& options) const;
  /// By name, the version that would be installed. It is left out where that one, or a newer, is installed already.
  Dict newer_versions(const Strings& names, const PackageOptions& options) const;
  /// Puts the newest offered version that meets each rule in place of the rule.
  Packages resolve(Packages packages, const PackageArgs& args) const;

  void install(const Packages& packages, const PackageArgs& args) const;
  /// Installs these newer versions, but removes nothing for them.
  void upgrade(const Packages& packages, PackageArgs args) const;
  /// Whether a removal would find anything of the package, be it only what a broken installation left.
  bool is_removable(const Package& package, const PackageArgs& args, bool purge) const;
  /// Runs `work` and adds to `changes` the old and new version of every package that changed, also when it throws.
  void track(Dict& changes, const std::function<void()>& work) const;
  /// Removes only the versions that meet each rule. Like track(), in the form that a purge reports.
  void remove(Dict& changes, const Packages& packages, const PackageArgs& args, bool purge) const;
  /// Salt's report on one package, with name, changes, result and comment. With `dry`, nothing is changed.
  Dict set_held(const std::string& name, bool held, bool dry) const;

 private:
  Context* context_;
  std::shared_ptr<PackageManager> manager_;
};

/// Makes the next state that installs anything renew the index first.
void expire_package_index(Context& context);
Strings names_of(const Packages& packages);

template <class A>
Declaration<A>& declare_repository_options(Declaration<A>& declaration) {
  return declaration.optional("fromrepo", &A::fromrepo, "The release (apt) or the repository to take packages from.")
      .optional("repo", &A::fromrepo, "The older name of `fromrepo`.")
      .optional("cache_valid_time", &A::cache_valid_time, "apt: seconds for which the index counts as fresh.")
      .optional("enablerepo", &A::enablerepo, "dnf: repositories to enable.")
      .optional("disablerepo", &A::disablerepo, "dnf: repositories to disable.")
      .optional("disableexcludes", &A::disableexcludes, "dnf: excludes to disregard.")
      .optional("exclude", &A::exclude, "dnf: packages to leave out.")
      .optional("setopt", &A::setopt, "dnf: settings, each as NAME=VALUE.")
      .optional("gpgautoimport", &A::gpgautoimport, "zypper: trust the new keys of repositories.")
      .warns_of_unknown();
}

template <class A>
Declaration<A>& declare_install_options(Declaration<A>& declaration) {
  return declare_repository_options(declaration)
      .optional("skip_verify", &A::skip_verify, "Accept packages without a valid signature.")
      .optional("reinstall", &A::reinstall, "Install again what is installed.")
      .optional("downloadonly", &A::downloadonly, "Only download.")
      .optional("install_recommends", &A::install_recommends, "Install recommended packages too.")
      .optional("no_recommends", &A::no_recommends, "zypper: the opposite.")
      .optional("novendorchange", &A::novendorchange, "zypper: let no upgrade change the vendor of a package.")
      .optional("only_upgrade", &A::only_upgrade, "apt: install nothing that is not installed yet.")
      .optional("force_conf_new", &A::force_conf_new, "apt: let a package replace edited configuration files.")
      .optional("force_yes", &A::force_yes, "apt: allow downgrades, unsigned packages and changes to held ones.")
      .optional("sysupgrade", &A::sysupgrade, "pacman: upgrade the whole system too.")
      .optional("normalize", &A::normalize, "Drop the machine's own architecture from names.")
      .optional("ignore_epoch", &A::ignore_epoch, "Compare versions without their epochs.")
      .optional("update_holds", &A::update_holds, "Change held packages too, and hold them again.")
      .optional("debconf", &A::debconf, "apt: a file of debconf answers.")
      .optional("saltenv", &A::saltenv, "The environment of salt:// files.")
      .optional("security", &A::security, "dnf: upgrade only what has a security advisory.")
      .optional("minimal", &A::minimal, "dnf: upgrade only as far as an advisory asks.")
      .optional("obsoletes", &A::obsoletes, "dnf: let an upgrade replace obsolete packages.")
      .inert({"skip_suggestions", "resolve_capabilities"}, "Names that another package provides are always resolved.")
      .inert({"watch_flags", "report_reboot_exit_codes", "extra_install_flags"}, "Only other systems use it.")
      .inert({"ignore_repo_failure"}, "A repository that zypper skips while installing is always just a warning.")
      .unsupported({"pkg_verify", "diff_attr", "branch", "dryrun"});
}

}  // namespace brine::modules
