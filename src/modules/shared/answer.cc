#include "modules/shared/answer.h"

#include "base/error.h"
#include "base/log.h"
#include "modules/shared/tool.h"

namespace brine::modules {

bool answer(Context& context, const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const Error& error) {
    log::error("{}", error.message());
    report_failure(context);
    return false;
  }
}

}  // namespace brine::modules
