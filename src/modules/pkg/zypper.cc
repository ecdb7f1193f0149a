#include "modules/pkg/zypper.h"

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "function/registry.h"
#include "modules/pkg/listings.h"
#include "modules/pkg/packages.h"
#include "modules/pkg/rpm.h"
#include "modules/shared/tool.h"
#include "os/files.h"

namespace brine::modules {
namespace {

/// From the manual's EXIT CODES.
enum Status {
  no_repositories = 6,
  reboot_needed = 102,
  restart_needed = 103,
  not_found = 104,
  repositories_skipped = 106,
  script_failed = 107
};

/// Options before the first word that is none are zypper's own, and those after it the command's.
os::Command zypper(const Strings& words, const Strings& operands = {}) {
  os::Command command = tool({"zypper", "--non-interactive"});
  extend(command.argv, words);
  if (!operands.empty()) command.argv.emplace_back("--");
  extend(command.argv, operands);
  // Even a question needs the lock, and without this zypper gives up at once.
  command.env.emplace_back("ZYPP_LOCK_TIMEOUT", std::to_string(lock_patience_seconds));
  // It explains a conflict on the one stream, and says that it failed on the other.
  command.merge_stderr = true;
  return command;
}

/// From the index as it is. Finding nothing is an answer.
std::string query(Strings words, const Strings& operands = {}, const std::string& repository = "") {
  words.insert(words.begin(), {"--quiet", "--no-refresh"});
  if (!repository.empty()) extend(words, {"--repo", repository});
  const os::CommandResult result = os::run(zypper(words, operands));
  for (const int answered : {0, +no_repositories, +not_found, +repositories_skipped}) {
    if (result.status == answered) return to_valid_utf8(result.out);
  }
  throw Error("zypper failed: {}", complaint_of(result));
}

std::vector<Dict> read_locks() { return parse_zypper_locks(os::read_file_if_exists("/etc/zypp/locks").value_or("")); }

/// As `zypper addlock` takes it, without a version.
std::string name_of_lock(const Dict& lock) {
  const Value& kind = lock.get("type");
  return (kind.is_none() || kind == Value("package") ? "" : kind.str() + ":") + lock.get("solvable_name").str();
}

class Zypper : public RpmManager {
 public:
  using RpmManager::RpmManager;

  bool is_provided(const std::string& name) override {
    if (!has_zypper_kind(name)) return RpmManager::is_provided(name);
    const Strings parts = split(name, ":", 1);
    const std::string found =
        query({"--xmlout", "search", "--installed-only", "--match-exact", "--type", parts[0]}, {parts[1]});
    return !parse_zypper_elements(found, "solvable").empty();
  }

  Versions offered(const Strings& names, const PackageOptions& options) override {
    const Strings words{"--xmlout", "search", "--details", "--match-exact", "--case-sensitive", "--type", "package"};
    return parse_zypper_versions(query(words, names, options.fromrepo), "solvable", architecture());
  }

  /// `zypper info` shows the version that the priorities, and the vendor of what is installed, allow.
  Versions candidates(const Strings& names, const PackageOptions& options) override {
    Versions found;
    for (const auto& [name, facts] : parse_zypper_info(query({"info"}, names, options.fromrepo)))
      found[name.str()] = {facts["version"].str()};
    return found;
  }

  Versions upgrades(const PackageOptions& options) override {
    return parse_zypper_versions(query({"--xmlout", "list-updates"}, {}, options.fromrepo), "update", architecture());
  }

  Strings held() override {
    Strings names;
    for (const Dict& lock : read_locks()) {
      if (!contains(names, name_of_lock(lock))) names.push_back(name_of_lock(lock));
    }
    return names;
  }

  Strings unneeded() override {
    enum Column { status, repository, name, version, arch, column_count };
    Strings names;
    for (const std::string& line : split_lines(query({"packages", "--unneeded"}))) {
      const Strings cells = split(line, "|");
      if (cells.size() < column_count || !cells[status].starts_with('i')) continue;
      // Counted from the end, since the name of a repository may hold a bar.
      const std::string package(strip(cells[cells.size() - column_count + name]));
      if (!contains(names, package)) names.push_back(package);
    }
    return names;
  }

  Value refresh(const PackageOptions& options) override { return refresh_only({}, options); }

  /// Of every enabled repository without `aliases`.
  Value refresh_only(const Strings& aliases, const PackageOptions& options) {
    Strings words = trust(options);
    words.emplace_back("refresh");
    if (options.force_refresh) words.emplace_back("--force");
    return parse_zypper_refresh(transact(zypper(words, aliases)).out);
  }

  void install(const Packages& packages, const PackageOptions& options) override {
    Strings words = changing("install", options);
    if (!options.fromrepo.empty()) extend(words, {"--from", options.fromrepo});
    if (!options.fromrepo.empty() && options.may_remove) words.emplace_back("--force-resolution");
    put(words, specifications_of(packages), options);
  }

  void install_files(const Strings& paths, const PackageOptions& options) override {
    put(changing("install", options), paths, options);
  }

  void remove(const Packages& packages, bool /*purge*/) override {
    transact(zypper({"--quiet", "--no-refresh", "remove"}, specifications_of(packages)));
  }

  void remove_unneeded(bool /*purge*/) override {
    const Strings names = unneeded();
    if (!names.empty()) transact(zypper({"--quiet", "--no-refresh", "remove", "--clean-deps"}, names));
  }

  void upgrade(const PackageOptions& options) override {
    Strings words = changing(options.dist_upgrade ? "dist-upgrade" : "update", options);
    if (!options.fromrepo.empty()) extend(words, {options.dist_upgrade ? "--from" : "--repo", options.fromrepo});
    if (options.novendorchange) words.emplace_back("--no-allow-vendor-change");
    // After it has replaced itself, zypper leaves the rest to its successor.
    if (transact(zypper(words)).status == restart_needed) transact(zypper(words));
  }

  void set_held(const std::string& name, bool held) override {
    // A lock on some versions goes only when they are named again.
    Strings locks = held ? Strings{name} : Strings{};
    for (const Dict& lock : read_locks()) {
      if (held || name_of_lock(lock) != name) continue;
      const std::string rule = lock.contains("version") ? replace_all(lock.get("version").str(), " ", "") : "";
      locks.push_back(name + (rule.empty() || rule.find_first_of("<>=!") == 0 ? "" : "=") + rule);
    }
    if (!locks.empty()) transact(zypper({"--quiet", held ? "addlock" : "removelock"}, locks));
  }

  void clean_locks() { transact(zypper({"--quiet", "--no-refresh", "cleanlocks"})); }

 private:
  /// As in Salt, a skipped repository or a package's failed script is only a warning. States look at the result.
  bool has_succeeded(const os::CommandResult& result) const override {
    if (result.status == no_repositories || result.status == repositories_skipped || result.status == script_failed) {
      log::warning("zypper: {}", complaint_of(result));
      return true;
    }
    return result.status == 0 || result.status == reboot_needed || result.status == restart_needed;
  }

  static Strings trust(const PackageOptions& options) {
    Strings words;
    if (options.skip_verify) words.emplace_back("--no-gpg-checks");
    if (options.gpgautoimport) words.emplace_back("--gpg-auto-import-keys");
    return words;
  }

  static Strings changing(const std::string& action, const PackageOptions& options) {
    Strings words = trust(options);
    extend(words, {"--quiet", "--no-refresh", action, "--auto-agree-with-licenses"});
    if (options.downloadonly) words.emplace_back("--download-only");
    if (options.no_recommends || !options.install_recommends) words.emplace_back("--no-recommends");
    return words;
  }

  static Strings specifications_of(const Packages& packages) {
    Strings specifications;
    for (const Package& package : packages)
      specifications.push_back(package.name + (package.version.empty() ? "" : "=") + package.version);
    return specifications;
  }

  void put(Strings words, const Strings& specifications, const PackageOptions& options) {
    // Without --force, nothing is downloaded for a package that is installed.
    words.emplace_back(options.reinstall || options.downloadonly ? "--force" : "--oldpackage");
    transact(zypper(words, specifications));
  }
};

struct NamesArgs {
  Strings names;
  bool refresh = true;
};

Zypper required_zypper(Context& context) {
  if (!uses_zypper(context)) throw Error("Only zypper has this function, and this machine is not of the Suse family");
  return Zypper(context);
}

Value list_locks(Context& context, const NoArgs&) {
  required_zypper(context);
  Dict by_name;
  for (Dict lock : read_locks()) {
    const Value name = lock.get("solvable_name");
    lock.erase("solvable_name");
    by_name.set(name, lock);
  }
  return by_name;
}

Value clean_locks(Context& context, const NoArgs&) {
  Zypper manager = required_zypper(context);
  const std::size_t before = read_locks().size();
  if (before > 0) manager.clean_locks();
  return Dict{{"removed", static_cast<std::int64_t>(before - read_locks().size())}};
}

template <bool locked>
Value set_locks(Context& context, const PackageArgs& args) {
  required_zypper(context);
  const PackageSystem system(context);
  Strings changed;
  Strings others;
  for (const std::string& name : names_of(system.requested(args)))
    (system.set_held(name, locked, false).get("changes").truthy() ? changed : others).push_back(name);
  const auto count = static_cast<std::int64_t>(changed.size());
  return locked ? Dict{{"added", count}, {"packages", changed}} : Dict{{"removed", count}, {"not_found", others}};
}

Value info_available(Context& context, const NamesArgs& args) {
  required_zypper(context);
  if (args.names.empty()) return Dict{};
  PackageSystem(context).refresh_if_due(args.refresh, {});
  return parse_zypper_info(query({"info"}, args.names));
}

}  // namespace

std::unique_ptr<PackageManager> make_zypper(Context& context) { return std::make_unique<Zypper>(context); }

bool uses_zypper(Context& context) { return context.grains()["os_family"] == Value("Suse"); }

bool has_zypper_kind(std::string_view name) {
  return name.starts_with("pattern:") || name.starts_with("product:") || name.starts_with("patch:");
}

void import_zypper_key(Context& context, const std::string& alias) {
  PackageOptions options;
  options.gpgautoimport = options.force_refresh = true;
  Zypper(context).refresh_only({alias}, options);
}

Dict search_with_zypper(const Strings& words) {
  Dict by_name;
  const std::string found = query({"--xmlout", "search", "--search-descriptions", "--type", "package"}, words);
  for (const Dict& package : parse_zypper_elements(found, "solvable"))
    by_name.set(package.get("name"), Dict{{"summary", package.get("summary")}});
  return by_name;
}

void declare_pkg_zypper(Module& module) {
  const std::string_view names_doc = "The package, or several joined by commas.";
  module.function("pkg.list_locks", &list_locks, "zypper: return the locks, by package.")
      .example("salt '*' pkg.list_locks");
  module.function("pkg.clean_locks", &clean_locks, "zypper: remove the locks that match no package.")
      .example("salt '*' pkg.clean_locks");
  module.function("pkg.add_lock", &set_locks<true>, "zypper: lock packages, as pkg.hold does.")
      .required("name", &PackageArgs::name, names_doc)
      .example("salt '*' pkg.add_lock kernel-default");
  module.function("pkg.remove_lock", &set_locks<false>, "zypper: unlock packages, as pkg.unhold does.")
      .required("name", &PackageArgs::name, names_doc)
      .example("salt '*' pkg.remove_lock kernel-default");
  module.function("pkg.info_available", &info_available, "zypper: describe the versions that would be installed.")
      .rest("names", &NamesArgs::names, "The packages.")
      .optional("refresh", &NamesArgs::refresh, "Renew the package index first.")
      .example("salt '*' pkg.info_available nginx");
}

}  // namespace brine::modules
