#include "modules/local_trees.h"

#include "modules/catalog.h"
#include "modules/grains/load.h"
#include "render/file_sources.h"

namespace brine::modules {

LocalTrees::LocalTrees(const config::Config& config)
    : files_(render::open_tree(config, render::Tree::states)), pillar_(config, catalog()) {}

Services LocalTrees::services() {
  return {.registry = &catalog(), .files = files_.get(), .pillar = &pillar_, .load_grains = &load_grains};
}

config::Config as_local_minion(const config::Config& master_config) {
  return config::Config::from(config::Role::minion, {{"id", master_config.get("id")}, {"file_client", "local"}})
      .with(master_config.all().as_dict());
}

}  // namespace brine::modules
