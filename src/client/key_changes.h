#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/error.h"
#include "config/config.h"
#include "store/keys.h"

/// Finding and changing minions' keys, for salt-key and the `key` runners. None of it needs a running master.
namespace brine::client {

enum class KeyChange { accept, reject, remove };

/// Folder name to the sorted ids that match one of the globs in `patterns`, for each state that has any.
Dict match_keys(store::Keys& keys, const Strings& patterns, const std::vector<store::KeyState>& states);

/// Folder name to {id: what `describe` makes of its key}.
Dict describe_keys(store::Keys& keys, const Dict& matched,
                   const std::function<std::string(const std::string& pem)>& describe);

/// Changes the keys that match_keys() gave. A running master has acted on it when this returns.
void change_keys(const config::Config& config, store::Keys& keys, KeyChange change, const Dict& matched);

}  // namespace brine::client
