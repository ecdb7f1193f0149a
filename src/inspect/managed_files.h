#pragma once

#include <functional>
#include <string>

#include "inspect/compilation.h"

namespace brine::inspect {

/// Told what a state takes from the trees for the file `name`.
using FileVisitor = std::function<void(const std::string& name, const std::string& content)>;

/// Finds the salt:// sources of the compiled states and renders their templates. What is missing or does not render is
/// reported to `compilation`. Without a visitor, files that are no templates are not read.
void render_files(Compilation& compilation, const FileVisitor& visit = {});

}  // namespace brine::inspect
