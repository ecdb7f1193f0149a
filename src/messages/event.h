#pragma once

#include <string>

#include "base/value.h"

namespace brine {

/// Something that happened, as the master's bus carries it.
struct Event {
  std::string tag;
  Value data;  // a dict
};

}  // namespace brine
