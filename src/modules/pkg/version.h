#pragma once

#include <string>
#include <string_view>
#include <vector>

/// Ordering package versions as each package manager does. Results are -1, 0 or 1.
namespace brine::modules {

enum class VersionScheme { debian, rpm, pacman };

/// For rpm and pacman, releases count only when both versions have one.
int compare_versions(VersionScheme scheme, std::string_view left, std::string_view right);
std::string_view without_epoch(std::string_view version);

/// What a state asks of a version: "1.2-1", "1.2.*", ">=1.2" or several of these joined by commas. Empty takes any.
class VersionRule {
 public:
  /// With `allow_updates`, an exact version is only the least. Epochs count where the rule has one, unless ignored.
  VersionRule(VersionScheme scheme, std::string_view text, bool allow_updates = false, bool ignore_epoch = false);

  bool accepts(std::string_view version) const;

 private:
  struct Condition {
    std::string relation;
    std::string version;
  };

  bool meets(const Condition& condition, std::string_view version) const;

  VersionScheme scheme_;
  bool ignore_epoch_;
  std::vector<Condition> conditions_;
};

}  // namespace brine::modules
