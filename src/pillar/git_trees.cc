#include "git/files.h"
#include "git/updates.h"
#include "pillar/sources.h"
#include "render/file_layers.h"

namespace brine::pillar {
namespace {

constexpr std::string_view asked_environment = "__env__";

struct Checkout {
  std::string pillarenv;
  git::Mount mount;
};

/// Nothing when the remote is not for the environment that is asked for.
std::optional<Checkout> check_out(const git::View& view, const git::Remote& remote, const config::Config& config) {
  const std::string only = config.text("pillarenv");
  const std::string asked = !only.empty() ? only : config.flag("saltenv") ? config.text("saltenv") : "base";
  const bool follows = remote.branch == asked_environment;
  const bool is_fixed = follows && !remote.all_saltenvs.empty();
  const std::string ref = !follows          ? remote.branch
                          : is_fixed        ? remote.all_saltenvs
                          : asked == "base" ? remote.base
                                            : asked;

  std::string pillarenv = ref == remote.base ? "base" : ref;
  if (!remote.pillarenv.empty()) pillarenv = remote.pillarenv;
  if (is_fixed || pillarenv == asked_environment) pillarenv = asked;
  if (!only.empty() && pillarenv != only) return std::nullopt;

  auto mount = view.mount(remote, ref, pillarenv);
  if (!mount && follows && !is_fixed) return std::nullopt;  // not every repository has a branch for every environment
  if (!mount) throw Error("the git remote {} has no branch or tag '{}'", remote.label(), ref);
  if (!mount->has_root())
    throw Error("'{}' of the git remote {} has no folder '{}'", mount->ref, remote.label(), mount->root);
  return Checkout{pillarenv, std::move(*mount)};
}

/// They are not among those that are kept fetched.
std::shared_ptr<const git::View> fetch_now(const config::Config& config, const std::vector<git::Remote>& remotes) {
  const auto settings = std::make_shared<git::Settings>(config);
  settings->remotes = remotes;
  for (const git::Mirror& mirror : git::Mirror::all(*settings)) mirror.update();
  return git::View::latest(settings);
}

}  // namespace

std::vector<GitTree> git_trees(Context& context, const Value& items, bool is_on_demand) {
  const config::Config& config = context.config();
  // The master's credentials must not go to an address that a minion has chosen.
  const auto remotes =
      std::make_shared<const std::vector<git::Remote>>(git::pillar_remotes(config, items, !is_on_demand));
  if (remotes->empty()) return {};
  std::shared_ptr<git::Reading>& usual = context.cache<Subject>().reading;
  if (!usual) usual = std::make_shared<git::Reading>(config);
  const auto reading = is_on_demand ? std::make_shared<git::Reading>(fetch_now(config, *remotes)) : usual;

  std::vector<Checkout> checkouts;
  for (const git::Remote& remote : *remotes) {
    if (auto checkout = check_out(*reading->view(), remote, config)) checkouts.push_back(std::move(*checkout));
  }
  std::vector<GitTree> trees;
  for (const Checkout& own : checkouts) {
    if (!own.mount.mountpoint.empty()) continue;  // it has files for the others, and no top file
    std::vector<git::Mount> mounts = {own.mount};
    for (const Checkout& other : checkouts) {
      if (&other != &own && other.pillarenv == own.pillarenv && config.flag("git_pillar_includes"))
        mounts.push_back(other.mount);
    }
    std::vector<std::shared_ptr<FileSource>> layers = {std::make_shared<git::Files>(reading, own.pillarenv, mounts)};
    trees.push_back({own.pillarenv, std::make_unique<render::FileLayers>(std::move(layers)), remotes});
  }
  return trees;
}

}  // namespace brine::pillar
