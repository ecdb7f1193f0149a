#include "render/file_sources.h"

#include "render/file_roots.h"

namespace brine::render {

std::unique_ptr<FileSource> open_tree(const config::Config& config, Tree tree) {
  if (tree == Tree::pillar) return std::make_unique<FileRoots>(config, config::SettingName("pillar_roots"));
  return std::make_unique<FileRoots>(config, config::SettingName("file_roots"));
}

}  // namespace brine::render
