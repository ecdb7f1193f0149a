#pragma once

#include <memory>

#include "config/config.h"
#include "function/sources.h"

namespace brine::render {

enum class Tree { states, pillar };

/// The files of a tree on this machine, from wherever the settings say. Threads may share the result.
std::unique_ptr<FileSource> open_tree(const config::Config& config, Tree tree);

}  // namespace brine::render
