#pragma once

#include "function/context.h"

namespace brine::pillar {

/// The data of one external pillar: `name` and `options` are an item of `ext_pillar`. Throws when it fails.
Value external_pillar(Context& context, const Value& name, const Value& options);

/// Logs each item of `ext_pillar` that Brine lacks, for a daemon that is starting.
void report_unsupported_externals(const config::Config& config);

}  // namespace brine::pillar
