#include <algorithm>

#include "base/data.h"
#include "base/text.h"
#include "git/updates.h"
#include "render/file_sources.h"
#include "runners/declarations.h"

/// The backends of the file server, and the git remotes of states and pillar.
namespace brine::runners {
namespace {

struct ServerArgs {
  std::string saltenv = "base";
  Value backends;
  Value remotes;
  bool by_source = false;
};

/// The backends that are named; with a minus before each, all but those.
Strings chosen_backends(const Context& context, const ServerArgs& a) {
  Strings chosen;
  Strings left = render::backend_names(context.config());
  for (const std::string& written : comma_list(a.backends)) {
    std::string name(lstrip(written, "-"));
    if (name == "git" || name == "minion") name += "fs";
    if (!contains({"roots", "gitfs", "minionfs"}, name)) throw Error("Brine has no file server backend '{}'", written);
    written.starts_with('-') ? void(std::erase(left, name)) : chosen.push_back(name);
  }
  return chosen.empty() ? left : chosen;
}

std::unique_ptr<FileSource> tree_of(const Context& context, const Strings& backends) {
  const config::Config& config = context.config();
  const Dict changes = backends.empty() ? Dict{{"fileserver_backend", "roots"}, {"file_roots", Dict()}}
                                        : Dict{{"fileserver_backend", backends}};
  return render::open_tree(config.with(changes), render::Tree::states);
}

std::unique_ptr<FileSource> served(const Context& context, const ServerArgs& a) {
  return tree_of(context, chosen_backends(context, a));
}

Value environments(Context& context, const ServerArgs& a) {
  if (!a.by_source) return served(context, a)->environments();
  Dict by_backend;
  for (const std::string& name : chosen_backends(context, a))
    by_backend.set(name, tree_of(context, {name})->environments());
  return by_backend;
}

Value file_list(Context& context, const ServerArgs& a) { return served(context, a)->list_files(a.saltenv, ""); }
Value dir_list(Context& context, const ServerArgs& a) { return served(context, a)->list_directories(a.saltenv, ""); }
Value empty_dir_list(Context& context, const ServerArgs& a) {
  return served(context, a)->list_empty_directories(a.saltenv, "");
}
Value symlink_list(Context& context, const ServerArgs& a) { return served(context, a)->list_symlinks(a.saltenv, ""); }

Value clear_lists(Context& context, const ServerArgs& a) {
  chosen_backends(context, a);
  return Dict();
}

std::vector<git::Mirror> mirrors_where(const git::Settings& settings,
                                       const std::function<bool(const git::Remote&)>& is_meant) {
  std::vector<git::Mirror> mirrors = git::Mirror::all(settings);
  std::erase_if(mirrors, [&](const git::Mirror& mirror) {
    return std::ranges::none_of(mirror.remotes(), [&](const git::Remote* remote) { return is_meant(*remote); });
  });
  return mirrors;
}

/// Those of the state remotes that the arguments mean: by name, by address or by a glob over the address.
std::vector<git::Mirror> chosen_mirrors(const Context& context, const ServerArgs& a, const git::Settings& settings) {
  if (!contains(chosen_backends(context, a), "gitfs")) return {};
  const Strings words = comma_list(a.remotes);
  auto mirrors = mirrors_where(settings, [&](const git::Remote& remote) {
    const auto means_it = [&](const std::string& word) {
      return remote.is_called(word) || glob_match(word, remote.source.url);
    };
    return !remote.is_pillar() && (words.empty() || std::ranges::any_of(words, means_it));
  });
  if (mirrors.empty() && !words.empty()) throw Error("No remote of gitfs_remotes has that name or address");
  return mirrors;
}

Dict fetch(Context& context, const git::Settings& settings, const std::vector<git::Mirror>& mirrors) {
  Dict results = git::update_all(settings, mirrors);
  if (std::ranges::any_of(results, [](const Dict::Entry& entry) { return entry.value.same_as(false); }))
    context.set_retcode(1);
  git::as_owner_of_cache(settings, [&] {
    git::remove_unnamed_mirrors(settings);
    return Value();
  });
  return results;
}

Value update(Context& context, const ServerArgs& a) {
  const git::Settings settings(context.config());
  const Dict results = fetch(context, settings, chosen_mirrors(context, a, settings));
  return std::ranges::none_of(results, [](const Dict::Entry& entry) { return entry.value.same_as(false); });
}

Value clear_cache(Context& context, const ServerArgs& a) {
  const git::Settings settings(context.config());
  const std::vector<git::Mirror> mirrors = chosen_mirrors(context, a, settings);
  if (mirrors.empty()) return "No cache was cleared";
  return git::as_owner_of_cache(settings, [&] {
    for (const git::Mirror& mirror : mirrors) mirror.remove();
    return Dict{{"cleared", List{"The gitfs fileserver cache was successfully cleared"}}};
  });
}

/// A line for each remote that was not so already.
Value set_frozen(const Context& context, const ServerArgs& a, bool frozen) {
  const git::Settings settings(context.config());
  return git::as_owner_of_cache(settings, [&] {
    List lines;
    for (const git::Mirror& mirror : chosen_mirrors(context, a, settings)) {
      if (mirror.is_frozen() == frozen) continue;
      mirror.set_frozen(frozen);
      lines.emplace_back(
          fmt::format("{} update lock for gitfs remote '{}'", frozen ? "Set" : "Removed", mirror.source().url));
    }
    return lines;
  });
}

Value lock(Context& context, const ServerArgs& a) {
  const Value lines = set_frozen(context, a, true);
  return lines.truthy() ? Value(Dict{{"locked", lines}}) : "No locks were set";
}

Value unlock(Context& context, const ServerArgs& a) {
  const Value lines = set_frozen(context, a, false);
  return lines.truthy() ? Value(Dict{{"cleared", lines}}) : "No locks were removed";
}

struct PillarArgs {
  std::string branch;
  std::string repository;
};

Value update_pillar(Context& context, const PillarArgs& a) {
  const auto is_meant = [&](const git::Remote& remote) {
    return remote.is_pillar() && (a.branch.empty() || a.branch == remote.branch) &&
           (a.repository.empty() || remote.is_called(a.repository));
  };
  const git::Settings settings(context.config());
  const std::vector<git::Mirror> mirrors = mirrors_where(settings, is_meant);
  if (mirrors.empty()) {
    throw Error("{}", a.branch.empty() && a.repository.empty()
                          ? "No git_pillar remotes are configured"
                          : "Specified git branch/repo not found in ext_pillar config");
  }
  const Dict results = fetch(context, settings, mirrors);
  Dict by_remote;
  for (const git::Remote& remote : settings.remotes) {
    if (is_meant(remote)) by_remote.set(remote.id(), results.get(remote.source.key));
  }
  return by_remote;
}

}  // namespace

void declare_fileserver_runners(Module& module) {
  constexpr std::string_view backend_doc = "Only these backends; with a minus before each, all but these.";
  constexpr std::string_view remote_doc = "Only the git remotes with this name or address.";
  const auto of_backend = [&](std::string_view name, auto body, std::string_view doc) {
    return module.function(name, body, doc).optional("backend", &ServerArgs::backends, backend_doc);
  };
  const auto of_environment = [&](std::string_view name, auto body, std::string_view doc) {
    module.function(name, body, doc)
        .optional("saltenv", &ServerArgs::saltenv, "The environment.")
        .optional("backend", &ServerArgs::backends, backend_doc);
  };
  of_backend("fileserver.envs", &environments, "List the environments.")
      .optional("sources", &ServerArgs::by_source, "List them for each backend.");
  of_environment("fileserver.file_list", &file_list, "List the files that are served.");
  of_environment("fileserver.dir_list", &dir_list, "List the folders that are served.");
  of_environment("fileserver.empty_dir_list", &empty_dir_list, "List the empty folders that are served.");
  of_environment("fileserver.symlink_list", &symlink_list, "List the symbolic links that are served.");
  of_backend("fileserver.update", &update, "Fetch the git remotes now. It fails if one of them does.")
      .optional("remotes", &ServerArgs::remotes, remote_doc)
      .example("salt-run fileserver.update");
  of_backend("fileserver.clear_cache", &clear_cache, "Remove the copies of the git remotes, to be fetched anew.");
  of_environment("fileserver.clear_file_list_cache", &clear_lists, "Do nothing: no listing is ever stale.");
  of_backend("fileserver.lock", &lock, "Stop fetching git remotes, until `fileserver.clear_lock`.")
      .optional("remote", &ServerArgs::remotes, remote_doc);
  of_backend("fileserver.clear_lock", &unlock, "Undo `fileserver.lock`. A fetch itself leaves no lock behind.")
      .optional("remote", &ServerArgs::remotes, remote_doc);
}

void declare_git_pillar_runners(Module& module) {
  module
      .function("git_pillar.update", &update_pillar,
                "Fetch the pillar's git remotes. Each gives True if it has changed, None if not, and False on failure.")
      .optional("branch", &PillarArgs::branch, "Only the remotes with this branch.")
      .optional("repo", &PillarArgs::repository, "Only those with this name or address.")
      .example("salt-run git_pillar.update");
}

}  // namespace brine::runners
