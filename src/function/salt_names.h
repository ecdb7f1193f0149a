#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/value.h"

/// What Salt offers, so that a name that Brine lacks is not mistaken for a slip of the pen.
namespace brine {

class Context;

enum class NameKind { function, state, runner };

struct SaltName {
  std::string name;  // "module.function"
  bool only_in_3006 = false;
};

/// Module by module. It includes those that Brine has.
std::vector<SaltName> salt_names(NameKind kind);

/// A clause for a `name` that is not among `known`: that Salt has it, or "did you mean 'x'?". Empty when neither fits.
std::string hint_for_missing(NameKind kind, std::string_view name, const Strings& known);

/// The same for what `context` lacks. Where a module of the tree's own has declined or failed, it is the reason.
std::string hint_for_missing(NameKind kind, std::string_view name, const Context& context);

/// `message`, then that hint after a semicolon.
std::string with_hint(std::string message, NameKind kind, std::string_view name, const Strings& known);
std::string with_hint(std::string message, NameKind kind, std::string_view name, const Context& context);

}  // namespace brine
