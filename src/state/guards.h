#pragma once

#include <optional>
#include <string>

#include "function/context.h"
#include "function/plan.h"

/// The arguments that every state takes to decide whether it runs, and whether it worked.
namespace brine::state {

/// Tries `onlyif`, `unless` and `creates`. Returns the comment of a state that they skip.
std::optional<std::string> check_guards(Context& context, const Dict& arguments);

/// Whether an argument such as `cwd` serves the state's guards, and so is not amiss where the state has no use for it.
bool is_used_by_guards(const Dict& arguments, std::string_view name);

/// Lets the commands of `check_cmd` decide the result.
void apply_check_cmd(Context& context, const Value& commands, Outcome& outcome);

/// Those of a guard of the form {fun: name, args: [...], get_return: path, keyword: value}. Throws for another form.
Args arguments_of_guard(const Value& guard);

}  // namespace brine::state
