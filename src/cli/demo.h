#pragma once

#include "base/value.h"

namespace brine::cli {

/// `brine demo`: a real master and three minions at work in a scratch folder.
int run_demo(const Strings& arguments);

}  // namespace brine::cli
