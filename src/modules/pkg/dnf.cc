#include "base/data.h"
#include "base/error.h"
#include "base/text.h"
#include "modules/pkg/listings.h"
#include "modules/pkg/rpm.h"
#include "modules/shared/tool.h"
#include "os/files.h"
#include "os/path.h"

namespace brine::modules {
namespace {

constexpr int updates_available = 100;

/// dnf 4 or 5, or yum where there is neither.
class Dnf : public RpmManager {
 public:
  explicit Dnf(Context& context)
      : RpmManager(context),
        program_(dnf_program()),
        is_yum_(program_ == "yum"),
        is_dnf5_(os::base_name(os::real_path(os::which(program_).value_or(program_))) == "dnf5") {}

  Versions offered(const Strings& names, const PackageOptions& options) override {
    return available({"--showduplicates"}, names, options);
  }

  /// Left to itself, dnf lists the newest version in the repository that has the best priority.
  Versions candidates(const Strings& names, const PackageOptions& options) override {
    Versions found = available({}, names, options);
    for (auto& [name, versions] : found) versions = {newest_of(scheme(), versions)};
    if (!is_dnf5_) return found;
    // dnf 5 also lists the versions that a lock will keep it from installing.
    const Strings locked = held();
    Versions present = locked.empty() ? Versions{} : installed();
    for (const std::string& name : locked) {
      if (found.contains(name) && present.contains(name)) found[name] = {newest_of(scheme(), present[name])};
    }
    return found;
  }

  Versions upgrades(const PackageOptions& options) override {
    const os::CommandResult result = ask(upgrading(options, {"-q", "check-update"}));
    if (result.status != 0 && result.status != updates_available)
      throw Error("Failed to get upgrades: {}", complaint_of(result));
    return parse_yum_list(result.out, architecture());
  }

  /// Without the versionlock plugin nothing is held.
  Strings held() override { return parse_version_locks(ask(command({}, {"-q", "versionlock", "list"})).out); }

  Strings unneeded() override {
    return split_words(ask_output(tool(command({}, {"-q", "repoquery", "--unneeded", "--qf", "%{name}\\n"}))));
  }

  Value refresh(const PackageOptions& options) override {
    if (is_yum_) transact(tool(command(options, {"-q", "clean", "expire-cache"})));
    transact(
        tool(command(options, is_yum_ ? Strings{"-q", "makecache", "fast"} : Strings{"-q", "--refresh", "makecache"})));
    return {};
  }

  void install(const Packages& packages, const PackageOptions& options) override {
    // Unlike dnf, yum does not go down to a version that it is asked to install.
    std::map<std::string, Strings> by_action;
    Versions present = is_yum_ || options.reinstall ? installed() : Versions{};
    for (const Package& package : packages) {
      const std::string current = newest_of(scheme(), present[package.name]);
      const int order = package.version.empty() ? 0 : compare_versions(scheme(), package.version, current);
      const char* action = "install";
      if (!current.empty() && order < 0) action = "downgrade";
      if (!current.empty() && order == 0 && options.reinstall) action = "reinstall";
      by_action[action].push_back(specification_of(package));
    }
    for (const auto& [action, specifications] : by_action) put(action, specifications, options);
  }

  void install_files(const Strings& paths, const PackageOptions& options) override {
    put(options.reinstall ? "reinstall" : "install", paths, options);
  }

  void remove(const Packages& packages, bool /*purge*/) override {
    Strings argv = command({}, {"remove"});
    for (const Package& package : packages) argv.push_back(specification_of(package));
    transact(tool(argv));
  }

  void remove_unneeded(bool /*purge*/) override { transact(tool(command({}, {"autoremove"}))); }
  void upgrade(const PackageOptions& options) override {
    const char* action = is_yum_ && !options.obsoletes ? "update" : "upgrade";
    change(upgrading(options, {options.minimal ? fmt::format("{}-minimal", action) : action}), options);
  }

  void set_held(const std::string& name, bool held) override {
    transact(
        tool(command({}, {"versionlock", held ? "add" : "delete", is_yum_ && !held ? "*:" + name + "-[0-9]*" : name})));
  }

 private:
  Versions available(const Strings& flags, const Strings& names, const PackageOptions& options) const {
    Strings argv = command(options, {"-q", "list"});
    extend(argv, flags);
    argv.emplace_back(is_yum_ ? "available" : "--available");
    extend(argv, names);
    const os::CommandResult result = ask(argv);
    // To dnf an empty list is a failure, of which dnf 5 says nothing when it is quiet.
    const bool is_empty =
        result.status == 1 && (strip(result.err).empty() || contains(to_lower(result.err), "no matching packages"));
    if (result.status != 0 && !is_empty) throw Error("{} failed: {}", argv.front(), complaint_of(result));
    return parse_yum_list(result.out, architecture());
  }

  /// NAME-VERSION.ARCH
  static std::string specification_of(const Package& package) {
    if (package.version.empty()) return package.name;
    const std::size_t dot = package.name.rfind('.');
    const bool has_architecture = dot != std::string::npos && glob_match(".i[3-6]86", package.name.substr(dot));
    return std::string(package.name)
        .insert(has_architecture ? dot : package.name.size(), fmt::format("-{}", without_epoch(package.version)));
  }

  /// dnf 5 has only the setting, in which "all" is "*".
  std::string disabling_excludes(const std::string& which) const {
    return is_dnf5_ ? "--setopt=disable_excludes=" + (which == "all" ? "*" : which) : "--disableexcludes=" + which;
  }

  Strings command(const PackageOptions& options, const Strings& words) const {
    Strings argv{program_, "-y"};
    if (!options.fromrepo.empty()) {
      extend(argv, {"--disablerepo=*", "--enablerepo=" + options.fromrepo});
    } else {
      for (const std::string& name : comma_list(options.disablerepo)) argv.push_back("--disablerepo=" + name);
      for (const std::string& name : comma_list(options.enablerepo)) argv.push_back("--enablerepo=" + name);
    }
    if (!options.disableexcludes.empty()) argv.push_back(disabling_excludes(options.disableexcludes));
    for (const std::string& setting : options.setopt) argv.push_back("--setopt=" + setting);
    for (const std::string& name : comma_list(options.exclude)) argv.push_back("--exclude=" + name);
    extend(argv, words);
    return argv;
  }

  Strings upgrading(const PackageOptions& options, const Strings& words) const {
    Strings argv = command(options, words);
    if (options.security) argv.push_back("--security");
    if (!options.obsoletes) argv.push_back("--setopt=obsoletes=False");
    return argv;
  }

  void put(const std::string& action, const Strings& specifications, const PackageOptions& options) {
    Strings argv = command(options, {action});
    if (!is_yum_) argv.push_back("--best");
    if (!is_yum_ && options.may_remove) argv.push_back("--allowerasing");
    extend(argv, specifications);
    change(std::move(argv), options);
  }

  void change(Strings argv, const PackageOptions& options) {
    if (options.skip_verify) argv.push_back("--nogpgcheck");
    if (options.downloadonly) argv.push_back("--downloadonly");
    if (!options.install_recommends) argv.push_back("--setopt=install_weak_deps=False");
    transact(tool(argv));
  }

  std::string program_;
  bool is_yum_;
  bool is_dnf5_;
};

}  // namespace

std::string dnf_program() {
  for (const char* program : {"dnf", "dnf5", "yum"}) {
    if (os::which(program)) return program;
  }
  return "dnf";
}

std::unique_ptr<PackageManager> make_dnf(Context& context) { return std::make_unique<Dnf>(context); }

}  // namespace brine::modules
