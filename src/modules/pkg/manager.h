#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "function/context.h"
#include "modules/pkg/version.h"
#include "os/process.h"

namespace brine::modules {

/// How long to wait for another process to release the manager's lock.
inline constexpr int lock_patience_seconds = 900;

/// By package name. A package such as a kernel may be installed in several versions.
using Versions = std::map<std::string, Strings>;

struct Package {
  std::string name{};
  std::string version{};  // empty: any
};

using Packages = std::vector<Package>;

/// What changes how a package manager works. Each manager reads those that it knows.
struct PackageOptions {
  std::string fromrepo;
  bool skip_verify = false;
  bool reinstall = false;
  bool downloadonly = false;
  bool install_recommends = true;
  bool only_upgrade = false;
  bool force_conf_new = false;
  bool force_yes = false;
  bool dist_upgrade = false;
  bool sysupgrade = false;
  std::int64_t cache_valid_time = 0;
  Value enablerepo;
  Value disablerepo;
  std::string disableexcludes;
  Strings setopt;
  Value exclude;
  bool security = false;
  bool minimal = false;
  bool obsoletes = true;
  bool no_recommends = false;
  bool novendorchange = false;
  bool gpgautoimport = false;
  bool force_refresh = false;
  /// Whether a package that is in the way may be removed. An upgrade never allows it.
  bool may_remove = true;
};

struct Preview;

/// One package manager, driven through its own commands. Policy is in pkg/packages.h.
class PackageManager {
 public:
  explicit PackageManager(Context& context) : context_(context) {}
  virtual ~PackageManager() = default;

  virtual VersionScheme scheme() const = 0;
  /// The name under which installed() lists a package: without the machine's own architecture.
  virtual std::string normalize(const std::string& name) const { return name; }

  virtual Versions installed() = 0;
  /// Removed packages whose configuration is still there.
  virtual Versions leftovers() { return {}; }
  /// Packages whose installation broke off: their files are there, but they do not count as installed.
  virtual Versions unfinished() { return {}; }
  /// Installed packages that dpkg has selected for purging.
  virtual Versions to_be_purged() { return {}; }
  /// Whether an installed package provides this name.
  virtual bool is_provided(const std::string& name) = 0;
  /// Every version that the repositories offer; of all packages without `names`.
  virtual Versions offered(const Strings& names, const PackageOptions& options) = 0;
  /// The one version of each that would be installed.
  virtual Versions candidates(const Strings& names, const PackageOptions& options) = 0;
  virtual Versions upgrades(const PackageOptions& options) = 0;
  virtual Package inspect_file(const std::string& path) = 0;
  /// Empty when no package owns the path.
  virtual std::string owner(const std::string& path) = 0;
  virtual Strings files(const std::string& name) = 0;
  virtual Strings held() = 0;
  /// Facts about an installed package, such as its architecture and description.
  virtual Dict describe(const std::string& name) = 0;

  /// Renews the package index, and returns what pkg.refresh_db does.
  virtual Value refresh(const PackageOptions& options) = 0;
  /// In one transaction. Versions are exact.
  virtual void install(const Packages& packages, const PackageOptions& options) = 0;
  /// What install() would do, for which the packages may be downloaded. Null unless it would only add packages, and
  /// the manager can tell all that pkg/attribution.h needs.
  virtual std::unique_ptr<Preview> preview(const Packages& packages, const PackageOptions& options);
  /// Sets up what it can of the packages that a failed install() has left unpacked. Failing to is no error.
  virtual void finish_interrupted(const PackageOptions& /*options*/) {}
  virtual void install_files(const Strings& paths, const PackageOptions& options) = 0;
  virtual void remove(const Packages& packages, bool purge) = 0;
  virtual void remove_unneeded(bool purge) = 0;
  virtual Strings unneeded() = 0;
  virtual void upgrade(const PackageOptions& options) = 0;
  virtual void set_held(const std::string& name, bool held) = 0;

 protected:
  /// Runs a command that changes packages, waiting while another process has the manager's lock.
  os::CommandResult transact(os::Command command);
  virtual bool has_succeeded(const os::CommandResult& result) const { return result.status == 0; }

  Context& context_;
};

std::unique_ptr<PackageManager> make_apt(Context& context);
std::unique_ptr<PackageManager> make_dnf(Context& context);
std::unique_ptr<PackageManager> make_pacman(Context& context);
std::unique_ptr<PackageManager> make_zypper(Context& context);
/// The first of dnf, dnf5 and yum that is installed.
std::string dnf_program();
/// The one of this machine's `os_family`.
std::unique_ptr<PackageManager> package_manager(Context& context);

/// Empty when there is none.
std::string newest_of(VersionScheme scheme, const Strings& versions);

}  // namespace brine::modules
