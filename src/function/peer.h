#pragma once

#include <string>

namespace brine {

/// In Context::cache(): the minion that asked for this job through `publish`, as the master vouches. Empty for any
/// other job. Salt passes it as the keyword `__pub_id`, but no argument can set this.
struct AskingPeer {
  std::string id;
};

/// In Context::cache(): the user that the master has recorded for this job. Salt's `__pub_user`.
struct AskingUser {
  std::string name;
};

}  // namespace brine
