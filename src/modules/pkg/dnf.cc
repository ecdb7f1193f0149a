#include "base/data.h"
#include "base/error.h"
#include "base/text.h"
#include "modules/pkg/listings.h"
#include "modules/shared/tool.h"

namespace brine::modules {
namespace {

/// The rows of `yum list`, so that one parser reads both.
constexpr const char* rpm_row_format = "%{NAME}.%{ARCH} %|EPOCH?{%{EPOCH}:}:{}|%{VERSION}-%{RELEASE} rpm\\n";
constexpr int updates_available = 100;

/// dnf, or yum where there is none.
class Dnf : public PackageManager {
 public:
  explicit Dnf(Context& context) : PackageManager(context), is_yum_(!os::which("dnf") && os::which("yum")) {}

  VersionScheme scheme() const override { return VersionScheme::rpm; }

  std::string normalize(const std::string& name) const override {
    return name.ends_with(".noarch") || name.ends_with("." + architecture()) ? name.substr(0, name.rfind('.')) : name;
  }

  Versions installed() override {
    return parse_yum_list(ask_output(tool({"rpm", "-qa", "--nodigest", "--nosignature", "--qf", rpm_row_format})),
                          architecture());
  }

  bool is_provided(const std::string& name) override {
    const os::CommandResult result = ask({"rpm", "-q", "--whatprovides", name});
    return result.status == 0 && !result.out.empty();
  }

  Versions offered(const Strings& names, const PackageOptions& options) override {
    return available({"--showduplicates"}, names, options);
  }

  /// Left to itself, dnf lists the newest version in the repository that has the best priority.
  Versions candidates(const Strings& names, const PackageOptions& options) override {
    Versions found = available({}, names, options);
    for (auto& [name, versions] : found) versions = {newest_of(scheme(), versions)};
    return found;
  }

  Versions upgrades(const PackageOptions& options) override {
    const os::CommandResult result = ask(upgrading(options, {"-q", "check-update"}));
    if (result.status != 0 && result.status != updates_available)
      throw Error("Failed to get upgrades: {}", complaint_of(result));
    return parse_yum_list(result.out, architecture());
  }

  Package inspect_file(const std::string& path) override {
    const Versions found =
        parse_yum_list(ask_output(tool({"rpm", "-qp", "--qf", rpm_row_format, path})), architecture());
    if (found.empty()) throw Error("Failed to parse metadata for {}", path);
    return {found.begin()->first, found.begin()->second.front()};
  }

  std::string owner(const std::string& path) override {
    const os::CommandResult result = ask({"rpm", "-qf", "--qf", "%{NAME}\\n", "--", path});
    return result.status == 0 ? result.out.substr(0, result.out.find('\n')) : "";
  }

  Strings files(const std::string& name) override { return split_lines(ask_output(tool({"rpm", "-ql", name}))); }

  Dict describe(const std::string& name) override {
    const char* fields =
        "name: %{NAME}\\nversion: %{VERSION}\\nrelease: %{RELEASE}\\narch: %{ARCH}\\npackager: %{PACKAGER}\\n"
        "vendor: %{VENDOR}\\nlicense: %{LICENSE}\\ngroup: %{GROUP}\\nurl: %{URL}\\nsummary: %{SUMMARY}\\n";
    return parse_fields(ask_output(tool({"rpm", "-q", "--qf", fields, name})));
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
  std::string architecture() const {
    const Value& grains = context_.grains();
    return (grains["osarch"].truthy() ? grains["osarch"] : grains["cpuarch"]).str();
  }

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

  Strings command(const PackageOptions& options, const Strings& words) const {
    Strings argv{is_yum_ ? "yum" : "dnf", "-y"};
    if (!options.fromrepo.empty()) {
      extend(argv, {"--disablerepo=*", "--enablerepo=" + options.fromrepo});
    } else {
      for (const std::string& name : comma_list(options.disablerepo)) argv.push_back("--disablerepo=" + name);
      for (const std::string& name : comma_list(options.enablerepo)) argv.push_back("--enablerepo=" + name);
    }
    if (!options.disableexcludes.empty()) argv.push_back("--disableexcludes=" + options.disableexcludes);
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

  bool is_yum_;
};

}  // namespace

std::unique_ptr<PackageManager> make_dnf(Context& context) { return std::make_unique<Dnf>(context); }

}  // namespace brine::modules
