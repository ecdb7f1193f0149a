#pragma once

#include <string>

#include "function/context.h"

namespace brine::modules {

/// What an address such as sdb://profile/key stands for. The profile is a setting or a pillar key that names a
/// `driver`.
Value look_up_sdb(Context& context, const std::string& address);

}  // namespace brine::modules
