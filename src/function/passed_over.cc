#include "function/passed_over.h"

#include "base/log.h"
#include "function/context.h"
#include "function/observer.h"

namespace brine {

std::string as_warning(const Error& slip) {
  const std::string place = to_string(slip.pos());
  return place.empty() ? slip.message() : place + ": " + slip.message();
}

void pass_over(const Context& context, const Error& slip) {
  if (Observer* observer = context.services().observer) return observer->passed_over(slip);
  log::warning("{}", as_warning(slip));
}

}  // namespace brine
