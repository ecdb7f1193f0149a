#pragma once

#include <string>

#include "config/config.h"

namespace brine::modules {

/// What is detected about the machine, under the grains file, under the `grains` setting.
Value load_grains(const config::Config& config);

/// The grains file lies beside the minion's configuration.
std::string grains_file_path(const config::Config& config);
/// Empty when there is no such file.
Dict read_grains_file(const config::Config& config);

}  // namespace brine::modules
