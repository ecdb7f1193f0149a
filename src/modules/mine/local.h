#pragma once

#include <functional>

#include "config/config.h"

/// The mine of a minion without a master. It holds only that minion's entries, in the file where Salt keeps them.
namespace brine::modules {

Dict read_local_mine(const config::Config& config);
void edit_local_mine(const config::Config& config, const std::function<void(Dict& entries)>& edit);

}  // namespace brine::modules
