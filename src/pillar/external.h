#pragma once

#include "function/context.h"

namespace brine::pillar {

/// The data of one external pillar: `name` and `options` are an item of `ext_pillar`. Throws when it fails.
Value external_pillar(Context& context, const Value& name, const Value& options);

}  // namespace brine::pillar
