#pragma once

#include "config/config.h"

namespace brine::master {

/// The `running` settings with the node groups, reactors and roots of the `fresh` ones. Throws when those cannot be
/// used, and logs each other change that only a restart brings into force.
config::Config with_fresh_trees(const config::Config& running, const config::Config& fresh);

}  // namespace brine::master
