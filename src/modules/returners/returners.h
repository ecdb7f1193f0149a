#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "function/context.h"

/// Returners keep a job's result, or the master's events, somewhere else. Their functions are Salt's: `returner(ret)`,
/// `event_return(events)` and `save_load(jid, load)`.
namespace brine::returners {

/// The place cannot be reached now, so the same call is worth making later.
class Unreachable : public Error {
 public:
  using Error::Error;
};

/// Calls a function of the tree's returner of that name, else of Brine's, else of `python_fallback`'s.
void call(Context& context, const std::string& returner, std::string_view function, const List& arguments);

/// False when call() is sure to find nothing.
bool may_have(const config::Config& config, const std::string& returner, std::string_view function);

/// The returners that some settings name, each once. A setting is None, a list, or names between commas.
Strings names_in(const List& settings);

/// Gives a return to each of them now, and only logs a failure.
void hand_over(Context& context, const Strings& names, const Value& returned);

}  // namespace brine::returners
