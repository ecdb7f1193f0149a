#pragma once

#include <string>

#include "master/core.h"

/// The mine: values that minions leave with the master for each other. Each function takes the id that a request is
/// bound to, and its load.
namespace brine::master {

Value update_mine(Core& core, const std::string& id, const Value& load);
Value delete_from_mine(Core& core, const std::string& id, const Value& load);
Value flush_mine(Core& core, const std::string& id, const Value& load);
/// An empty `id` is the operator, whom neither `mine_get` nor an entry's `allow_tgt` restricts.
Value read_mine(Core& core, const std::string& id, const Value& load);

}  // namespace brine::master
