#pragma once

#include "function/context.h"

namespace brine::pillar {

/// The data of one external pillar: `name` and `options` are an item of `ext_pillar`. `pillar` is what has been
/// compiled so far, without what the minion has asked to lay on top. Throws when it fails.
Value external_pillar(Context& context, const Value& name, const Value& options, const Value& pillar);

/// Whether the tree's own Python, or `python_fallback`, supplies an external pillar in the place of Brine's.
bool is_supplied_by_python(Context& context, const Value& name);

/// Logs each item of `ext_pillar` that Brine lacks, for a daemon that is starting.
void report_unsupported_externals(const config::Config& config);

}  // namespace brine::pillar
