#pragma once

#include "base/value.h"

/// The subcommands of `brine` that answer from the trees, before anything runs.
namespace brine::cli {

int run_explain(const Strings& arguments);
int run_check(const Strings& arguments);
int run_diff(const Strings& arguments);
int run_fleet(const Strings& arguments);

}  // namespace brine::cli
