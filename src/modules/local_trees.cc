#include "modules/local_trees.h"

#include "git/view.h"
#include "modules/catalog.h"
#include "modules/grains/load.h"
#include "render/file_sources.h"

namespace brine::modules {

LocalTrees::LocalTrees(const config::Config& config)
    : reading_(std::make_shared<git::Reading>(config)),
      files_(render::open_tree(config, render::Tree::states, reading_)),
      pillar_(config, catalog(), reading_) {}

Services LocalTrees::services() {
  return {.registry = &catalog(), .files = files_.get(), .pillar = &pillar_, .load_grains = &load_grains};
}

config::Config as_local_minion(const config::Config& master_config) {
  return config::Config::from(config::Role::minion, {{"id", master_config.get("id")}, {"file_client", "local"}})
      .with(master_config.all().as_dict());
}

}  // namespace brine::modules
