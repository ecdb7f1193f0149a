#include "function/job.h"

#include <optional>

#include "base/log.h"
#include "base/text.h"
#include "function/registry.h"
#include "function/salt_names.h"

namespace brine {
namespace {

constexpr int unavailable_retcode = 254;

JobResult failure(std::string message) {
  return {.value = std::move(message), .retcode = 1, .threw = true, .outputter = "nested"};
}

JobResult unavailable(const Context& context, std::string_view function) {
  JobResult result = failure(fmt::format("'{}' is not available.", function));
  const NameKind kind = context.config().role() == config::Role::master ? NameKind::runner : NameKind::function;
  if (const std::string hint = hint_for_missing(kind, function, context); !hint.empty()) {
    result.value = fmt::format("{} {}{}{}", result.value, to_upper(hint.substr(0, 1)), hint.substr(1),
                               hint.ends_with('?') ? "" : ".");
  }
  result.retcode = unavailable_retcode;
  result.available = false;
  return result;
}

/// Salt's convention for a function that fails without setting a return code.
bool reports_failure(const Value& value) {
  if (!value.is_dict()) return false;
  const Value* result = value.as_dict().find("result");
  const Value* success = value.as_dict().find("success");
  return (result && !result->truthy()) || (success && !success->truthy());
}

}  // namespace

JobResult run_function(Context& context, std::string_view function, const List& job_arguments) {
  const Function* found = context.registry().find_function(function);
  if (!found) return unavailable(context, function);

  std::optional<BoundArguments> arguments;
  try {
    arguments.emplace(found->signature, to_args(job_arguments, &found->signature));
  } catch (const Error& error) {
    return failure(fmt::format("ERROR executing '{}': {}", function, error.message()));
  }
  log_unknown_arguments(found->signature, *arguments);

  context.set_retcode(0);
  try {
    JobResult result{.value = (*found)(context, *arguments), .outputter = std::string(found->signature.outputter)};
    result.retcode = context.retcode() != 0 ? context.retcode() : static_cast<int>(reports_failure(result.value));
    result.success = result.retcode == 0;
    return result;
  } catch (const std::exception& error) {
    log::debug("{} failed: {}", function, error.what());
    return failure("ERROR: " + describe(error));
  }
}

}  // namespace brine
