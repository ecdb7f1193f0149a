#pragma once

#include <string_view>

#include "base/error.h"
#include "function/context.h"
#include "function/sources.h"

namespace brine::modules {

inline Value ask_master(Context& context, std::string_view command, Dict fields) {
  if (context.services().master == nullptr) throw Error("This needs a master, and the call has none");
  return context.services().master->request(command, std::move(fields));
}

}  // namespace brine::modules
