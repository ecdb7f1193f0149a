#pragma once

#include <string>

#include "modules/shared/source.h"

namespace brine::modules {

/// Where the minion keeps its copy of a remote source, whether or not it has one.
std::string cache_path_of(const Context& context, const SourceFile& source);

}  // namespace brine::modules
