#pragma once

#include <string>

#include "base/value.h"

namespace brine::modules {

/// "en_US.UTF-8 UTF-8" and "en_US.utf8" are the same locale.
bool same_locale(std::string_view left, std::string_view right);

/// Has the lines of locale.gen(5) list a locale, so that upgrades keep it: its line is uncommented, or else one is
/// added with `charset`. Returns the character set of that line.
std::string list_for_generation(Strings& lines, const std::string& name, const std::string& charset);

}  // namespace brine::modules
