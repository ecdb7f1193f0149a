#pragma once

#include <string>

#include "function/sources.h"
#include "master/core.h"

/// What a signed-in minion may ask of the master, besides files and returning. Each takes the id that the request is
/// bound to, and never reads one from the load. Throwing refuses the request.
namespace brine::master {

Value compile_pillar(Core& core, PillarSource& source, const std::string& id, const Value& load,
                     const std::shared_ptr<git::Reading>& reading);

/// A minion on the private channel says when its grains change, because the master picks its jobs by them.
Value take_grains(Core& core, const std::string& id, const Value& load);

Value tops_of_minion(Core& core, const std::string& id, const Value& load);

Value fire_minion_events(Core& core, const std::string& id, const Value& load);
/// Whether a minion may use a tag: not the master's own, and none that names another minion.
bool may_fire(const std::string& id, const std::string& tag);

Value receive_file(Core& core, const std::string& id, const Value& load);
Value revoke_own_key(Core& core, const std::string& id, const Value& load);

// Under `peer` and `peer_run`.
Value publish_for_peer(Core& core, const std::string& id, const Value& load);
Value returns_for_peer(Core& core, const std::string& id, const Value& load);
Value run_runner_for_peer(Core& core, const std::string& id, const Value& load);

}  // namespace brine::master
