#include "base/chance.h"

#include <random>

namespace brine {

double random_share() {
  std::random_device source;
  return std::uniform_real_distribution<>()(source);
}

}  // namespace brine
