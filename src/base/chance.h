#pragma once

namespace brine {

/// From 0 to 1, for spreading out what a whole fleet would otherwise do at once.
double random_share();

}  // namespace brine
