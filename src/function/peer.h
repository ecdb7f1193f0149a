#pragma once

#include <string>

namespace brine {

/// In Context::cache(): the minion that asked for this job through `publish`, as the master vouches. Empty for any
/// other job. Salt passes it as the keyword `__pub_id`, but no argument can set this.
struct AskingPeer {
  std::string id;
};

}  // namespace brine
