#pragma once

#include <memory>

#include "base/replaceable.h"
#include "config/config.h"
#include "function/context.h"
#include "function/sources.h"

namespace brine::pillar {

/// Compiles pillar from `pillar_roots` and `ext_pillar`, on a master or a masterless minion. Threads may share one.
class LocalPillar : public PillarSource {
 public:
  /// `reading` serves each request that brings none.
  LocalPillar(config::Config config, const Registry& registry, std::shared_ptr<git::Reading> reading = nullptr);
  ~LocalPillar() override;

  Value compile(const PillarRequest& request) override;
  /// For the pillars that are begun from now on, none of which comes from the cache.
  void replace_settings(const config::Config& config);

 private:
  struct Parts;
  Replaceable<Parts> parts_;
};

}  // namespace brine::pillar
