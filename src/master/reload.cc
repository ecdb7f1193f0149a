#include "master/reload.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "config/settings.h"
#include "render/file_sources.h"

namespace brine::master {
namespace {

constexpr std::string_view tree_settings = "nodegroups reactor file_roots pillar_roots";
/// Those that are read from Core::permissions(), and those that a command line may have set.
constexpr std::string_view other_live_settings =
    "publisher_acl* sudo_acl permissive_acl peer peer_run mine_get external_auth auth.* sharedsecret token_expire* "
    "login_timeout netapi_allow_raw_shell user pidfile";

}  // namespace

config::Config with_fresh_trees(const config::Config& running, const config::Config& fresh) {
  Dict changes;
  for (const std::string& name : split_words(tree_settings)) changes.set(name, fresh.all()[name]);
  config::Config trees = running.with(changes);
  const render::Backends states(trees);
  render::open_tree(trees, render::Tree::pillar);

  const Strings live = split_words(other_live_settings);
  for (const std::string& name : fresh.all().as_dict().key_names()) {
    if (config::find_setting(config::Role::master, name) == nullptr) continue;
    const auto covers = [&](const std::string& pattern) { return glob_match(pattern, name); };
    if (trees.all()[name] != fresh.all()[name] && std::ranges::none_of(live, covers))
      log::warning("The setting '{}' has changed, which the master takes up only when it is restarted", name);
  }
  return trees;
}

}  // namespace brine::master
