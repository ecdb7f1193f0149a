#pragma once

#include <set>

#include "modules/pkg/manager.h"

/// Reading what package managers print.
namespace brine::modules {

inline constexpr const char* dpkg_query_format =
    "${Status}\\t${Package}\\t${Version}\\t${Architecture}\\t${Provides}\\n";

/// One package in dpkg's database.
struct DpkgEntry {
  std::string_view status{};
  std::string_view package{};
  std::string_view version{};
  std::string_view architecture{};
  std::string_view provides{};
};

struct DpkgListing {
  Versions installed;
  Versions unfinished;  // unpacked, half-installed or half-configured
  Versions leftovers;
  Versions to_be_purged;
  Strings held;
  std::set<std::string> provided;

  /// Packages of a foreign architecture are named NAME:ARCH.
  void add(const DpkgEntry& entry, std::string_view native_architecture);
};

DpkgListing parse_dpkg_query(std::string_view text, std::string_view native_architecture);
/// The candidates of `apt-cache policy`.
Versions parse_apt_policy(std::string_view text);
Versions parse_apt_madison(std::string_view text);
/// The packages on lines of `apt-get --simulate` that start with `action`, such as "Inst".
Versions parse_apt_simulation(std::string_view text, std::string_view action);
/// By source: true when it was fetched, None when it was current, false when it failed.
Dict parse_apt_update(std::string_view text);

/// Rows of NAME.ARCH, VERSION and a repository, which yum may wrap. A foreign architecture stays in the name.
Versions parse_yum_list(std::string_view text, std::string_view native_architecture);
/// The package names in `dnf versionlock list`.
Strings parse_version_locks(std::string_view text);

/// The attributes of each element of this name in what `zypper --xmlout` prints.
std::vector<Dict> parse_zypper_elements(std::string_view xml, std::string_view element);
/// The packages among them that a repository has. A foreign architecture stays in the name.
Versions parse_zypper_versions(std::string_view xml, std::string_view element, std::string_view native_architecture);
/// The fields of each package in `zypper info`, by name.
Dict parse_zypper_info(std::string_view text);
/// By repository: true when it was fetched, false when it was current.
Dict parse_zypper_refresh(std::string_view text);
/// The paragraphs of /etc/zypp/locks that have a `solvable_name`.
std::vector<Dict> parse_zypper_locks(std::string_view text);

/// The rows of `pacman -Qu`: those that IgnorePkg or IgnoreGroup keeps back, or else the others.
Versions parse_pacman_upgrades(std::string_view text, bool ignored);

/// Lines of "Name: value", with the names in lower case and underscores for their spaces.
Dict parse_fields(std::string_view text);

/// Rows of words, with a name and a version in the given columns.
Versions parse_columns(std::string_view text, std::size_t name_column, std::size_t version_column);

}  // namespace brine::modules
