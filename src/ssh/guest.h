#pragma once

#include <string>
#include <string_view>

namespace brine::ssh {

/// With this and a folder for caches, salt-ssh is the host's side.
inline constexpr std::string_view guest_flag = "--brine-guest";

/// Says "ready" on standard output, takes one job from standard input and runs it as a minion would. Each frame that it
/// sends is a `command` of the wire protocol with its `load`, and is answered with a `value` or an `error`. The last
/// has the `result`.
int serve_as_guest(const std::string& cache_folder);

}  // namespace brine::ssh
