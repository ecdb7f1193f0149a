#include "base/log.h"
#include "function/registry.h"

namespace brine::modules {
namespace {

struct LogArgs {
  Value message;
};

template <log::Level level>
Value write(Context&, const LogArgs& args) {
  if (log::enabled(level)) log::write(level, args.message.str());
  return true;
}

void declare(Module& module, std::string_view name, Value (*body)(Context&, const LogArgs&)) {
  module.function(name, body, "Write to the log, at the level of the function's name.")
      .required("message", &LogArgs::message, "What to write.")
      .self_contained();
}

}  // namespace

void declare_log(Module& module) {
  declare(module, "log.debug", &write<log::Level::debug>);
  declare(module, "log.info", &write<log::Level::info>);
  declare(module, "log.warning", &write<log::Level::warning>);
  declare(module, "log.error", &write<log::Level::error>);
  declare(module, "log.exception", &write<log::Level::error>);
  declare(module, "log.critical", &write<log::Level::critical>);
}

}  // namespace brine::modules
