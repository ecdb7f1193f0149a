#include "base/text.h"
#include "modules/grains/detect.h"
#include "os/process.h"

namespace brine::modules {
namespace {

struct Distribution {
  std::string_view id;  // in os-release
  std::string_view os;
  std::string_view family;
};

constexpr Distribution distributions[] = {
    {"debian", "Debian", "Debian"},
    {"ubuntu", "Ubuntu", "Debian"},
    {"linuxmint", "Mint", "Debian"},
    {"raspbian", "Raspbian", "Debian"},
    {"devuan", "Devuan", "Debian"},
    {"kali", "Kali", "Debian"},
    {"pop", "Pop", "Debian"},
    {"rhel", "RedHat", "RedHat"},
    {"centos", "CentOS", "RedHat"},
    {"fedora", "Fedora", "RedHat"},
    {"rocky", "Rocky", "RedHat"},
    {"almalinux", "AlmaLinux", "RedHat"},
    {"amzn", "Amazon", "RedHat"},
    {"ol", "OEL", "RedHat"},
    {"cloudlinux", "CloudLinux", "RedHat"},
    {"scientific", "ScientificLinux", "RedHat"},
    {"photon", "VMware Photon OS", "RedHat"},
    {"sles", "SUSE", "Suse"},
    {"sles_sap", "SUSE", "Suse"},
    {"sled", "SUSE", "Suse"},
    {"suse", "SUSE", "Suse"},
    {"opensuse", "SUSE", "Suse"},
    {"opensuse-leap", "SUSE", "Suse"},
    {"opensuse-tumbleweed", "SUSE", "Suse"},
    {"arch", "Arch", "Arch"},
    {"archarm", "Arch ARM", "Arch"},
    {"manjaro", "Manjaro", "Arch"},
    {"endeavouros", "EndeavourOS", "Arch"},
    {"alpine", "Alpine", "Alpine"},
    {"gentoo", "Gentoo", "Gentoo"},
    {"void", "Void", "Void"},
    {"nixos", "NixOS", "NixOS"},
};

const Distribution* find_distribution(std::string_view id) {
  for (const Distribution& distribution : distributions) {
    if (distribution.id == id) return &distribution;
  }
  return nullptr;
}

class OsRelease {
 public:
  explicit OsRelease(std::string_view text) {
    for (const std::string& line : split_lines(text)) {
      const Strings parts = split(strip(line), "=", 1);
      if (parts.size() == 2) fields_.set(parts[0], replace_all(strip(parts[1], "\"'"), "\\", ""));
    }
  }

  std::string operator[](std::string_view name) const { return fields_.contains(name) ? fields_.get(name).str() : ""; }

 private:
  Dict fields_;
};

std::string codename(const OsRelease& release) {
  if (!release["VERSION_CODENAME"].empty()) return release["VERSION_CODENAME"];
  const std::string version = release["VERSION"];
  const std::size_t open = version.find('(');
  if (open != std::string::npos) return version.substr(open + 1, version.find(')', open) - open - 1);
  return release["PRETTY_NAME"];
}

/// A derivative that is not listed belongs to the first known one that it says it is like.
std::string family(const OsRelease& release, const std::string& os) {
  for (const std::string& id : split_words(release["ID"] + " " + release["ID_LIKE"])) {
    if (const Distribution* known = find_distribution(id)) return std::string(known->family);
  }
  return os;
}

std::string package_architecture(std::string_view family, std::string_view cpuarch) {
  constexpr std::pair<std::string_view, std::string_view> debian_names[] = {
      {"x86_64", "amd64"}, {"aarch64", "arm64"}, {"armv7l", "armhf"},
      {"armv6l", "armhf"}, {"i686", "i386"},     {"ppc64le", "ppc64el"}};
  for (const auto& [kernel_name, debian_name] : debian_names) {
    if (family == "Debian" && cpuarch == kernel_name) return std::string(debian_name);
  }
  return std::string(cpuarch);
}

void add_release(Dict& grains, const std::string& version) {
  const std::string os = grains.get("os").str();
  const Strings parts = split(version, ".");
  List numbers;
  for (const std::string& part : parts) numbers.push_back(parse_int(part) ? Value(*parse_int(part)) : Value(part));
  const bool short_name = os == "Debian" || os == "Raspbian" || os == "AlmaLinux";
  const bool whole_version = os == "Ubuntu" || os == "Pop" || os == "NixOS";
  grains.update({{"osrelease", version}, {"lsb_distrib_release", version}, {"osrelease_info", Value::tuple(numbers)}});
  if (numbers.front().is_int()) grains.set("osmajorrelease", numbers.front());
  grains.set("osfinger", fmt::format("{}-{}", short_name ? os : grains.get("osfullname").str(),
                                     whole_version ? version : parts[0]));
}

}  // namespace

Dict distribution_grains(std::string_view os_release, std::string_view cpuarch) {
  const OsRelease release(os_release);
  std::string full_name = release["NAME"].empty() ? "Linux" : release["NAME"];
  const Distribution* known = find_distribution(release["ID"]);
  std::string os = known ? std::string(known->os)
                         : std::string(strip(replace_all(replace_all(full_name, "GNU/Linux", ""), " Linux", "")));
  if (full_name == "CentOS Stream") os = full_name;
  if (full_name == "openSUSE Leap") full_name = "Leap";

  const std::string os_family = family(release, os);
  Dict grains{{"os", os},
              {"os_family", os_family},
              {"osfullname", full_name},
              {"oscodename", codename(release)},
              {"osarch", package_architecture(os_family, cpuarch)},
              {"lsb_distrib_id", release["NAME"]},
              {"lsb_distrib_codename", os == "RedHat" ? release["PRETTY_NAME"] : codename(release)}};
  add_release(grains, release["VERSION_ID"].empty() ? release["BUILD_ID"] : release["VERSION_ID"]);
  return grains;
}

void add_distribution_grains(Dict& grains) {
  std::string os_release = read_fact("/etc/os-release");
  if (os_release.empty()) os_release = read_fact("/usr/lib/os-release");
  grains.update(distribution_grains(os_release, grains.get("cpuarch").str()));
  // A 32-bit system may run on a 64-bit kernel. Asking takes as long as all other grains, so the usual cases go
  // without.
  const bool is_plainly_64_bit =
      sizeof(void*) == 8 && contains(Strings{"x86_64", "aarch64"}, grains.get("cpuarch").str());
  if (!is_plainly_64_bit && grains.get("os_family") == Value("Debian") && os::which("dpkg")) {
    const os::CommandResult dpkg = os::run({.argv = {"dpkg", "--print-architecture"}});
    if (dpkg.status == 0) grains.set("osarch", strip(dpkg.out));
  }
  if (grains.get("os") != Value("CentOS")) return;
  // CentOS Linux has only its major version in os-release.
  for (const std::string& word : split_words(read_fact("/etc/centos-release"))) {
    if (word.starts_with(grains.get("osrelease").str() + ".")) add_release(grains, word);
  }
}

}  // namespace brine::modules
