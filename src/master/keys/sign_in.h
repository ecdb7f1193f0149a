#pragma once

#include <string>

#include "master/core.h"

namespace brine::master {

/// Decides on an `_auth` request, files its key where it belongs, and gives the frame that answers it.
std::string answer_sign_in(Core& core, const wire::Request& request);

}  // namespace brine::master
