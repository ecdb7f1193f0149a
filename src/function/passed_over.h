#pragma once

#include <string>

#include "base/error.h"

/// Slips in a tree that Salt passes over and that do no harm. A run warns and goes on; `brine check` lists them.
namespace brine {

class Context;

/// "file:line:column: message".
std::string as_warning(const Error& slip);

/// Tells the Observer if there is one, and otherwise the log.
void pass_over(const Context& context, const Error& slip);

}  // namespace brine
