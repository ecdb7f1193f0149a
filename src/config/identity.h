#pragma once

#include <string>

#include "config/config.h"

namespace brine::config {

/// The id of a minion whose `id` is not set: the `minion_id` file, else the host's name.
std::string detect_minion_id(const Dict& settings);

/// Writes the `minion_id` file, so that renaming the host does not rename the minion.
void remember_minion_id(const Config& config);

}  // namespace brine::config
