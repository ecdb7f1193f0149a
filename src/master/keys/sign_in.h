#pragma once

#include <string>

#include "master/core.h"

namespace brine::master {

/// Decides on an `_auth` request, files its key where it belongs, and gives the frame that answers it.
std::string answer_sign_in(Core& core, const wire::Request& request);

/// The same for a hello on the private channel, whose sender has proved that it owns the key. Gives the verdict:
/// accepted, pending, rejected or full. It waits for the disk unless that key is accepted already.
std::string_view judge_hello(Core& core, const Value& hello);

}  // namespace brine::master
