#pragma once

#include "base/value.h"

namespace brine::cli {

/// `brine store migrate`: carries one master's data and keys into PostgreSQL.
int run_store(const Strings& arguments);

}  // namespace brine::cli
