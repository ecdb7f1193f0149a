#pragma once

#include <string>

#include "function/context.h"

namespace brine::render {

/// A template's `salt`: the execution functions, as salt['cmd.run'] and as salt.cmd.run.
Value make_salt_object(const Context& context, const std::string& saltenv);

}  // namespace brine::render
