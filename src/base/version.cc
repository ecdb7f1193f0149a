#include "base/version.h"

namespace brine {

std::string_view brine_version() { return BRINE_VERSION; }

std::string_view brine_commit() {
  constexpr std::string_view commit = BRINE_COMMIT;
  return commit.empty() ? "unknown" : commit;
}

}  // namespace brine
