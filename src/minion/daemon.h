#pragma once

#include <functional>

#include "config/config.h"

namespace brine::minion {

/// Runs a minion until SIGTERM or SIGINT. Jobs that are running go on, and their returns wait for the next start.
/// Throws KeyNotAccepted when the master rejects the key.
void run_daemon(const config::Config& config, const std::function<void()>& on_started);

}  // namespace brine::minion
