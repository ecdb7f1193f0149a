#pragma once

#include "base/value.h"

namespace brine::cli {

int run_drift(const Strings& arguments);
int run_history(const Strings& arguments);

}  // namespace brine::cli
