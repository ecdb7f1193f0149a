#pragma once

#include <string>

#include "function/signature.h"

/// What a Signature tells a reader.
namespace brine {

/// For a terminal.
std::string plain_documentation(const Signature& signature);
/// One section of a reference page.
std::string markdown_documentation(const Signature& signature);
/// As `sys.argspec` returns it.
Value argument_specification(const Signature& signature);

}  // namespace brine
