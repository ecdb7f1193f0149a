#pragma once

#include "function/registry.h"

namespace brine::modules {

/// Every execution function and state that Brine has.
const Registry& catalog();

}  // namespace brine::modules
