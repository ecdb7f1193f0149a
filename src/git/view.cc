#include "git/view.h"

#include <algorithm>
#include <set>

#include "base/digest.h"
#include "base/error.h"
#include "git/updates.h"

namespace brine::git {

std::shared_ptr<const View> View::latest(const std::shared_ptr<const Settings>& settings) {
  constexpr std::size_t id_length = 24;
  auto view = std::make_shared<View>();
  view->settings_ = settings;
  std::string digests;
  for (const Mirror& mirror : Mirror::all(*settings)) {
    auto [digest, snapshot] = mirror.current();
    digests += fmt::format("{} {}\n", mirror.source().key, digest);
    view->snapshots_.emplace(mirror.source().key, std::move(snapshot));
  }
  view->id_ = hex_digest("sha256", digests).substr(0, id_length);

  // One that somebody still holds has its environments worked out already.
  static std::mutex mutex;
  static std::weak_ptr<const View> last;
  const std::lock_guard lock(mutex);
  if (auto known = last.lock(); known && known->snapshots_ == view->snapshots_ && *known->settings_ == *settings)
    return known;
  last = view;
  return view;
}

std::shared_ptr<const View> View::with(Proposal proposal) const {
  auto view = std::make_shared<View>();
  view->settings_ = settings_;
  view->snapshots_ = snapshots_;
  view->proposal_ = std::move(proposal);
  return view;
}

bool View::is_proposed(const Mount& mount) const {
  return proposal_ && proposal_->key == mount.remote->source.key && proposal_->ref == mount.ref;
}

bool View::proposes_for(const std::string& saltenv) const {
  return proposal_ && std::ranges::any_of(settings_->remotes, [&](const Remote& remote) {
           return !remote.is_pillar() && remote.source.key == proposal_->key &&
                  remote.ref_of(saltenv) == proposal_->ref;
         });
}

const Snapshot& View::snapshot(const Remote& remote) const {
  const auto found = snapshots_.find(remote.source.key);
  if (found == snapshots_.end() || !found->second)
    throw NeverFetched("The git remote {} has never been fetched, so its files are not known", remote.label());
  return *found->second;
}

std::optional<Commit> View::find(const Remote& remote, const std::string& ref) const {
  if (proposal_ && proposal_->key == remote.source.key && proposal_->ref == ref) return proposal_->commit;
  return snapshot(remote).find(ref, remote.ref_types);
}

std::optional<Mount> View::mount(const Remote& remote, const std::string& ref, const std::string& saltenv) const {
  for (const std::string* tried : {&ref, &remote.fallback}) {
    if (auto commit = tried->empty() ? std::nullopt : find(remote, *tried))
      return Mount{&remote, *tried, std::move(*commit), remote.root_of(saltenv), remote.mountpoint_of(saltenv)};
  }
  return std::nullopt;
}

const Strings& View::environments() const {
  const std::lock_guard lock(mutex_);
  if (environments_) return *environments_;
  std::set<std::string> names;
  for (const Remote& remote : settings_->remotes) {
    if (remote.is_pillar()) continue;
    Strings refs = snapshot(remote).names(remote.ref_types);
    if (looks_like_commit(remote.base)) refs.push_back(remote.base);
    if (proposal_ && proposal_->key == remote.source.key) refs.push_back(proposal_->ref);
    for (std::string& name : remote.environments(refs)) names.insert(std::move(name));
  }
  return environments_.emplace(names.begin(), names.end());
}

std::shared_ptr<const Mounts> View::mounts(const std::string& saltenv) const {
  const bool is_listed = std::ranges::binary_search(environments(), saltenv);
  if (is_listed) {
    const std::lock_guard lock(mutex_);
    if (const auto known = mounts_.find(saltenv); known != mounts_.end()) return known->second;
  }
  std::vector<Mount> found;
  for (const Remote& remote : settings_->remotes) {
    if (remote.is_pillar() || !(is_listed || looks_like_commit(saltenv) || !remote.fallback.empty())) continue;
    const auto ref = remote.ref_of(saltenv);
    if (auto mounted = ref ? mount(remote, *ref, saltenv) : std::nullopt) found.push_back(std::move(*mounted));
  }
  auto made = std::make_shared<const Mounts>(std::move(found));
  if (!is_listed) return made;  // a minion can name any number of those
  const std::lock_guard lock(mutex_);
  return mounts_.emplace(saltenv, std::move(made)).first->second;
}

std::shared_ptr<const View> Reading::view() {
  const std::lock_guard lock(mutex_);
  if (!view_) {
    const auto settings = std::make_shared<const Settings>(*config_);
    fetch_before_reading(*settings);
    if (settings->fetching == Fetching::always && foreign_owner(settings->folder).empty())
      remove_unnamed_mirrors(*settings);
    view_ = View::latest(settings);
  }
  return view_;
}

void Reading::note(const Mount& mount) {
  const std::lock_guard lock(mutex_);
  commits_[mount.remote->source.url][mount.ref] = mount.commit.id;
}

Dict Reading::commits() const {
  const std::lock_guard lock(mutex_);
  Dict by_remote;
  for (const auto& [remote, refs] : commits_) {
    Dict& by_ref = by_remote.set(remote, Dict()).edit_dict();
    for (const auto& [ref, commit] : refs) by_ref.set(ref, commit);
  }
  return by_remote;
}

std::string Reading::name(const Mounts::File& file, const std::string& local_path) {
  const Mount& mount = *file.mount;
  std::string name =
      view()->is_proposed(mount) ? file.path : fmt::format("{}@{}:{}", mount.remote->label(), mount.ref, file.path);
  const std::lock_guard lock(mutex_);
  if (keeps_names_) files_by_name_[name] = local_path;
  return name;
}

std::string Reading::file_named(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  const auto found = files_by_name_.find(name);
  return found == files_by_name_.end() ? "" : found->second;
}

Strings Reading::names_of(const std::string& local_path) const {
  const std::lock_guard lock(mutex_);
  Strings names;
  for (const auto& [name, path] : files_by_name_) {
    if (path == local_path) names.push_back(name);
  }
  return names;
}

}  // namespace brine::git
