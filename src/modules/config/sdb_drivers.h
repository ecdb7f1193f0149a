#pragma once

#include <string>
#include <string_view>

#include "function/context.h"

namespace brine::modules {

/// One of Brine's own. What it cannot do is null.
struct SdbDriver {
  std::string_view name;
  Value (*get)(Context& context, const Value& profile, const std::string& key);
  Value (*set)(Context& context, const Value& profile, const std::string& key, const Value& value);
};

/// Null when there is none of that name.
const SdbDriver* find_sdb_driver(std::string_view name);

}  // namespace brine::modules
