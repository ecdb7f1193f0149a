#pragma once

#include <map>
#include <string>

#include "changes/lookup.h"

namespace brine::changes {

/// What is known of the minions that a target means.
struct Survey {
  std::map<std::string, Standing> standings;
  std::map<std::string, std::string> silent;  // with the reason
  bool is_cached = false;
};

/// The data that `brine drift --out=json` prints, and that its other forms are made from.
Value drift_report(const Survey& survey);
bool have_all_converged(const Value& report);

}  // namespace brine::changes
