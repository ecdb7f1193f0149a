#pragma once

#include "base/value.h"

/// Documentation that is made from the declarations, so that it cannot disagree with them.
namespace brine::cli {

/// `brine reference FOLDER`
int write_reference(const Strings& arguments);
/// `brine functions`, which shell completion reads.
int list_functions(const Strings& arguments);
/// `brine defaults master|minion`
int print_defaults(const Strings& arguments);

}  // namespace brine::cli
