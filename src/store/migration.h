#pragma once

#include "store/keys.h"
#include "store/store.h"

namespace brine::store {

/// Adds one master's keys, and its store if it has one, to a shared store: all or nothing. Says how many of each kind
/// were new, so a second run adds none. Throws when an id has another key, or another state, there.
Dict migrate(Store* source, Keys& keys, Store& destination);

}  // namespace brine::store
