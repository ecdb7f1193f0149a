#pragma once

#include "config/config.h"
#include "function/sources.h"

namespace brine::minion {

/// The fields of the `_pillar` command.
Dict pillar_fields(const PillarRequest& request);

/// What a minion asks for when no job says otherwise.
PillarRequest usual_pillar_request(const config::Config& config, const Value& grains);

/// The pillar as the master compiles it.
class RemotePillar : public PillarSource {
 public:
  explicit RemotePillar(MasterLink& master) : master_(master) {}

  Value compile(const PillarRequest& request) override { return master_.request("_pillar", pillar_fields(request)); }

 private:
  MasterLink& master_;
};

}  // namespace brine::minion
