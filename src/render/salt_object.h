#pragma once

#include "function/context.h"

namespace brine::render {

/// A template's `salt`: the execution functions, as salt['cmd.run'] and as salt.cmd.run. It refers to `context`.
Value make_salt_object(const Context& context);

}  // namespace brine::render
