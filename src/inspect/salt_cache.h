#pragma once

#include <string>

#include "config/config.h"

namespace brine::inspect {

/// What a Salt master, 3006 or 3008, has cached of the grains of one minion; None when it has nothing. It only reads,
/// so that master may be running.
Value grains_cached_by_salt(const config::Config& settings, const std::string& id);

}  // namespace brine::inspect
