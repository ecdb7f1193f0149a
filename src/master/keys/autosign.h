#pragma once

#include <string>

#include "config/config.h"

/// Deciding on a new key without an operator. The files are read each time.
namespace brine::master {

/// By `autoreject_file`.
bool is_auto_rejected(const config::Config& config, const std::string& id);

/// By `auto_accept`, `autosign_file`, `autosign_grains_dir`, or a file in minions_autosign, which this uses up.
bool is_auto_accepted(const config::Config& config, const std::string& id, const Value& grains);

}  // namespace brine::master
