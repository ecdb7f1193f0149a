#pragma once

#include <functional>
#include <string>

#include "modules/shared/tool.h"

namespace brine::modules {

/// What `ask` returns, remembered until the machine may have changed. `question` holds all that the answer depends on,
/// the tool's name first.
inline Value ask_once(Context& context, const List& question, const std::function<Value()>& ask) {
  struct Answers : Dict {};
  const std::string key = Value(question).repr();
  if (const Value* known = remembered<Answers>(context).find(key)) return *known;
  Value answer = ask();
  return remembered<Answers>(context).set(key, std::move(answer));
}

}  // namespace brine::modules
