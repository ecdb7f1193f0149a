#pragma once

#include <memory>

#include "function/context.h"
#include "pillar/local_pillar.h"

namespace brine::modules {

/// What a minion's functions need to run on this machine's own states and pillar: under `salt-call --local`, and on
/// the master.
class LocalTrees {
 public:
  explicit LocalTrees(const config::Config& config);

  /// They refer to this object.
  Services services();

 private:
  std::shared_ptr<git::Reading> reading_;  // so that states and pillar come from the same commits
  std::unique_ptr<FileSource> files_;
  pillar::LocalPillar pillar_;
};

/// The settings with which a minion's functions run on the master: a minion's defaults under the master's own.
config::Config as_local_minion(const config::Config& master_config);

}  // namespace brine::modules
