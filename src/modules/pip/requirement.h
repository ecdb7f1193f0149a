#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/value.h"

/// Python's versions (PEP 440) and requirements (PEP 508), as far as it takes to see that one is met.
namespace brine::modules::pip {

/// Lower case, with one "-" for each run of "-", "_" and ".".
std::string normal_name(std::string_view name);

/// Negative, zero or positive. What is not a valid version comes before all that are.
int compare_versions(std::string_view left, std::string_view right);

/// "a", "b", "rc" or "dev" for a version that is not final, else empty.
std::string prerelease_kind(std::string_view version);

struct Requirement {
  struct Clause {
    std::string comparison;
    std::string version;
  };

  std::string text{};
  std::string name{};  // normal; empty for an address or a path that does not tell
  std::vector<Clause> clauses{};
  bool has_extras = false;
  bool has_marker = false;  // so that pip may rightly leave it out

  /// Throws for what pip would not take.
  static Requirement parse(const std::string& text);

  bool allows(std::string_view version) const;
  /// `installed` maps normal names to versions.
  bool is_met_by(const Dict& installed) const;
  /// The text, without the password of an address.
  std::string shown() const;
};

}  // namespace brine::modules::pip
