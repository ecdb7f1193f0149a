#include "client/key_changes.h"

#include <algorithm>

#include "base/data.h"
#include "base/log.h"
#include "base/text.h"
#include "client/client.h"

namespace brine::client {
namespace {

using store::KeyState;

void change_key(store::Keys& keys, KeyChange change, KeyState state, const std::string& id) {
  if (change == KeyChange::remove) return keys.remove(state, id);
  const KeyState wanted = change == KeyChange::accept ? KeyState::accepted : KeyState::rejected;
  keys.move(id, state, wanted);
  if (change != KeyChange::accept) return;
  // Either would outrank the key that has just been accepted.
  keys.remove(KeyState::pending, id);
  keys.remove(KeyState::rejected, id);
}

}  // namespace

Dict match_keys(store::Keys& keys, const Strings& patterns, const std::vector<KeyState>& states) {
  Dict matched;
  for (const KeyState state : states) {
    Strings ids = keys.list(state);
    std::erase_if(ids, [&](const std::string& id) {
      return std::none_of(patterns.begin(), patterns.end(),
                          [&](const std::string& pattern) { return pattern == id || glob_match(pattern, id); });
    });
    if (!ids.empty()) matched.set(store::folder_name(state), ids);
  }
  return matched;
}

Dict describe_keys(store::Keys& keys, const Dict& matched,
                   const std::function<std::string(const std::string&)>& describe) {
  Dict described;
  for (const KeyState state : store::key_states) {
    Dict of_state;
    for (const std::string& id : to_strings(matched.get(store::folder_name(state)))) {
      if (const auto pem = keys.find(state, id)) of_state.set(id, describe(*pem));
    }
    if (!of_state.empty()) described.set(store::folder_name(state), std::move(of_state));
  }
  return described;
}

void change_keys(const config::Config& config, store::Keys& keys, KeyChange change, const Dict& matched) {
  Strings changed;
  for (const KeyState state : store::key_states) {
    for (const std::string& id : to_strings(matched.get(store::folder_name(state)))) {
      if (!keys.find(state, id)) continue;  // accepting another key of this id has removed it
      change_key(keys, change, state, id);
      changed.push_back(id);
    }
  }
  try {
    const char* act = change == KeyChange::accept ? "accept" : change == KeyChange::reject ? "reject" : "delete";
    Client(config).request("keys_changed", {{"ids", changed}, {"act", act}});
  } catch (const MasterUnreachable& error) {
    log::debug("{}", error.message());
  }
}

}  // namespace brine::client
