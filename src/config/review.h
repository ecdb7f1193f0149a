#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "config/config.h"

/// What a daemon would say of its configuration, without starting one.
namespace brine::config {

/// All that Config::load() would refuse, where that stops at the first.
struct Review {
  std::vector<Error> unenforced;  // restrictions of access
  std::vector<Error> malformed;
  /// Overrides with which the rest loads.
  Dict remedy;
};

Review review(Role role, const std::string& folder);

/// What Config::warn_about_unsupported() logs.
std::vector<Error> settings_without_effect(const Config& config, bool thorough);

}  // namespace brine::config
