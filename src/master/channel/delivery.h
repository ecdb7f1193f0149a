#pragma once

#include "master/core.h"
#include "match/target.h"

namespace brine::master {

/// Sends a recorded job to this master's minions, but for those that are `held_back`; both lists are sorted. Each
/// minion on the private channel gets its own copy. The publish port, which every minion on Salt's protocol can read,
/// gets the job only if it may be meant for one of those.
void deliver_job(Core& core, const Job& job, const Strings& minions, const Strings& held_back);

/// Those of `minions` that must not be sent the job although they may match: they use the channel, and the target reads
/// a pillar that they have not had this master compile. Otherwise a minion could read any such job by never asking.
Strings unproven_targets(Core& core, const match::Target& target, const Strings& minions);

/// What the hub tells the rest of the master, but for requests and congestion.
Hub::Hooks channel_hooks(Core& core);

}  // namespace brine::master
