#pragma once

#include <string_view>
#include <utility>

#include "base/text.h"
#include "modules/shared/resource.h"
#include "modules/shared/tool.h"

/// Programs that a machine need not have.
namespace brine::modules {

/// tool(), but it throws Unavailable, which names `package`, when the program is not installed.
inline os::Command tool_from(std::string_view package, Strings argv) {
  require_program(argv.front(), package);
  return tool(std::move(argv));
}

/// In the form of cmd.run_all, which many of Salt's functions hand on.
inline Dict as_run_all(const os::CommandResult& result) {
  return {{"pid", result.pid},
          {"retcode", result.status},
          {"stdout", to_valid_utf8(rstrip(result.out))},
          {"stderr", to_valid_utf8(rstrip(result.err))}};
}

}  // namespace brine::modules
