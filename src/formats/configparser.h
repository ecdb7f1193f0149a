#pragma once

#include <string>
#include <string_view>

#include "base/value.h"

/// INI files as Python's configparser has them: a dict of sections, each a dict of texts under lower-case keys.
namespace brine::formats {

/// DEFAULT is a section like the others, and "%" is an ordinary character, so writing it back changes no meaning.
Value parse_configparser(std::string_view text);
std::string write_configparser(const Value& sections);

}  // namespace brine::formats
