#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/value.h"

namespace brine::changes {

/// Stands for each minion's own id in what several have in common.
inline constexpr std::string_view own_id = "<minion>";

/// Something that one minion reported.
struct Sighting {
  std::string minion;
  Value what;
};

struct Likeness {
  /// With its id in the place of `own_id`, this is exactly what each member reported.
  Value what;
  std::vector<std::size_t> members;  // indexes of sightings
  Strings minions;                   // sorted, and each once
};

/// Groups those that are equal, or equal but for their minions' ids. The group with most minions comes first, and
/// groups of a size are in the order of the sightings.
std::vector<Likeness> group_alike(const std::vector<Sighting>& sightings);

}  // namespace brine::changes
