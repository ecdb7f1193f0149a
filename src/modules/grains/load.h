#pragma once

#include "config/config.h"

namespace brine::modules {

/// What is detected about the machine, under the grains file, under the `grains` setting.
Value load_grains(const config::Config& config);

}  // namespace brine::modules
