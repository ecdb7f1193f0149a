#include "base/error.h"
#include "base/text.h"
#include "modules/pkg/listings.h"
#include "modules/shared/tool.h"

namespace brine::modules {
namespace {

/// pacman also fails when a list is merely empty, so only its words tell a real failure.
std::string listing_of(Strings argv) {
  os::CommandResult result = ask(std::move(argv));
  if (result.status != 0 && contains(result.err, "error:")) throw Error("pacman failed: {}", complaint_of(result));
  return std::move(result.out);
}

Versions waiting_upgrades(bool ignored) { return parse_pacman_upgrades(listing_of({"pacman", "-Qu"}), ignored); }

class Pacman : public PackageManager {
 public:
  using PackageManager::PackageManager;

  VersionScheme scheme() const override { return VersionScheme::pacman; }

  Versions installed() override { return parse_columns(listing_of({"pacman", "-Q"}), 0, 1); }
  Versions upgrades(const PackageOptions&) override { return waiting_upgrades(false); }
  Strings unneeded() override { return split_words(listing_of({"pacman", "-Qdtq"})); }
  bool is_provided(const std::string& name) override { return ask({"pacman", "-T", name}).status == 0; }
  std::string owner(const std::string& path) override {
    return std::string(strip(ask({"pacman", "-Qqo", "--", path}).out));
  }
  Strings files(const std::string& name) override { return split_lines(ask_output(tool({"pacman", "-Qlq", name}))); }
  Strings held() override { return split_words(ask_output(tool({"pacman-conf", "IgnorePkg"}))); }
  Dict describe(const std::string& name) override { return parse_fields(ask_output(tool({"pacman", "-Qi", name}))); }

  Versions offered(const Strings& names, const PackageOptions& options) override {
    Strings argv{"pacman", "-Sl"};
    if (!options.fromrepo.empty()) argv.push_back(operand(options.fromrepo, "repository"));
    Versions all = parse_columns(ask(argv).out, 1, 2);
    std::erase_if(all, [&](const auto& entry) { return !names.empty() && !contains(names, entry.first); });
    return all;
  }

  /// The first repository that has a package wins, whatever later ones offer. An upgrade that IgnorePkg keeps back
  /// is left out: asked for by name, pacman would install it anyway.
  Versions candidates(const Strings& names, const PackageOptions& options) override {
    Versions found = offered(names, options);
    for (auto& entry : found) entry.second.resize(1);
    for (const auto& ignored : waiting_upgrades(true)) found.erase(ignored.first);
    return found;
  }

  Package inspect_file(const std::string& path) override {
    const Strings words = split_words(ask_output(tool({"pacman", "-Qp", path})));
    if (words.size() != 2) throw Error("Failed to parse metadata for {}", path);
    return {words[0], words[1]};
  }

  Value refresh(const PackageOptions&) override {
    transact(tool({"pacman", "-Sy"}));
    return Dict{};
  }

  void install(const Packages& packages, const PackageOptions& options) override {
    Strings specifications;
    const std::string prefix = options.fromrepo.empty() ? "" : options.fromrepo + "/";
    for (const auto& [name, version] : packages)
      specifications.push_back(prefix + name + (version.empty() ? "" : "=" + version));
    change(options.sysupgrade ? "-Su" : "-S", specifications, options);
  }

  void install_files(const Strings& paths, const PackageOptions& options) override { change("-U", paths, options); }
  void upgrade(const PackageOptions& options) override { change("-Su", {}, options); }

  void remove(const Packages& packages, bool purge) override {
    Strings argv{"pacman", purge ? "-Rs" : "-R", "--noconfirm", "--noprogressbar"};
    for (const Package& package : packages) argv.push_back(package.name);
    transact(tool(argv));
  }

  void remove_unneeded(bool /*purge*/) override {
    Packages packages;
    for (const std::string& name : unneeded()) packages.push_back({name});
    if (!packages.empty()) remove(packages, true);
  }

  void set_held(const std::string&, bool) override {
    throw Error("Holding and releasing packages is not supported with pacman; edit IgnorePkg in /etc/pacman.conf");
  }

 private:
  void change(const char* operation, const Strings& targets, const PackageOptions& options) {
    Strings argv{"pacman", operation, "--noconfirm", "--noprogressbar"};
    if (!options.reinstall) argv.push_back("--needed");
    if (options.downloadonly) argv.push_back("--downloadonly");
    argv.push_back("--");
    extend(argv, targets);
    transact(tool(argv));
  }
};

}  // namespace

std::unique_ptr<PackageManager> make_pacman(Context& context) { return std::make_unique<Pacman>(context); }

}  // namespace brine::modules
