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

/// plan_with_tool() for a state that planning again cannot confirm, because there would be more to do every time.
inline Plan plan_once_with_tool(Context& context, std::string would, const std::function<Plan()>& plan) {
  try {
    return plan();
  } catch (const Unavailable& missing) {
    return plan_with_tool(context, {.would = std::move(would)}, [&]() -> Plan { throw missing; });
  }
}

/// In the form of cmd.run_all, which many of Salt's functions hand on.
inline Dict as_run_all(const os::CommandResult& result) {
  return {{"pid", result.pid},
          {"retcode", result.status},
          {"stdout", to_valid_utf8(rstrip(result.out))},
          {"stderr", to_valid_utf8(rstrip(result.err))}};
}

}  // namespace brine::modules
