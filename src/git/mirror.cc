#include "git/mirror.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/digest.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "os/accounts.h"
#include "os/files.h"
#include "os/path.h"

namespace brine::git {
namespace {

constexpr std::size_t digest_length = 32;
constexpr unsigned private_folder = 0700;
constexpr std::string_view held_refs = "refs/brine-held/";

/// Nothing when the file is gone, or a lock of another's is in the way. `kind` is LOCK_SH or LOCK_EX.
os::Descriptor try_to_hold(const std::string& path, int kind) {
  os::Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW));
  if (!file && errno != ENOENT) os::throw_errno("read", path);
  struct stat status {};
  if (!file || flock(file.get(), kind | LOCK_NB) != 0 || fstat(file.get(), &status) != 0 || status.st_nlink == 0)
    return {};
  return file;
}

void renew_stamp(const std::string& cache) {
  os::AtomicFile stamp(cache + "/stamp", {.mode = 0600});
  stamp.write(to_hex(random_bytes(8)));
  stamp.commit(false);
}

/// What a git that was killed leaves behind. Only the holder of a mirror's lock starts one that writes.
void clear_remains(const std::string& repository) {
  Strings remains;
  os::walk(repository, [&](const os::Place& place, const os::FileStatus& status, int /*depth*/) {
    const std::string name = os::base_name(place.path());
    const bool is_object = place.path().starts_with(repository + "/objects/");
    const bool is_partial = name.starts_with("tmp_") || name.starts_with(".tmp-") || name.ends_with(".keep");
    const bool is_lock = name.ends_with(".lock") || place.path() == repository + "/gc.pid" ||
                         place.path() == repository + "/packed-refs.new";
    if (status.is_file() && (is_lock || (is_object && is_partial))) remains.push_back(place.path());
    return true;
  });
  for (const std::string& path : remains) os::remove_file(path);
}

void create(const Repository& repository) {
  Repository fresh = repository;
  fresh.folder += ".new";
  if (os::exists(fresh.folder)) os::remove_tree(fresh.folder);
  fresh.run({"init", "--quiet", "--bare", "--template="});
  os::rename_path(fresh.folder, repository.folder);
}

std::string lines_of(const std::set<std::string>& commits, std::string_view mark = "") {
  std::string text;
  for (const std::string& commit : commits) text += fmt::format("{}{}\n", mark, commit);
  return text;
}

/// Has git drop the history that leads neither to a ref nor to one of `held`.
void prune(const Repository& repository, const std::set<std::string>& held) {
  const auto release = [&] {
    repository.run({"update-ref", "--stdin"},
                   repository.run({"for-each-ref", "--format=delete %(refname)", std::string(held_refs)}));
  };
  release();
  std::string orders;
  for (const std::string& commit : held) orders += fmt::format("update {0}{1} {1}\n", held_refs, commit);
  repository.run({"update-ref", "--stdin"}, orders);
  repository.run({"gc", "--quiet", "--prune=now"});
  release();
}

/// In one step, so that no half of a mirror is ever taken for one.
void discard(const std::string& folder) {
  const std::string aside = fmt::format("{}.{}.old", folder, to_hex(random_bytes(4)));
  os::rename_path(folder, aside);
  renew_stamp(os::dir_name(folder));
  os::remove_tree(aside);
}

}  // namespace

Mirror::Mirror(const Settings& settings, const Remote& first)
    : settings_(&settings), folder_(os::join_path(settings.folder, first.source.key)), remotes_{&first} {}

std::vector<Mirror> Mirror::all(const Settings& settings) {
  std::vector<Mirror> mirrors;
  for (const Remote& remote : settings.remotes) {
    const auto known =
        std::ranges::find_if(mirrors, [&](const Mirror& mirror) { return mirror.source().key == remote.source.key; });
    if (known == mirrors.end()) {
      mirrors.push_back(Mirror(settings, remote));
    } else {
      known->remotes_.push_back(&remote);
    }
  }
  return mirrors;
}

std::string Mirror::path(std::string_view name) const { return fmt::format("{}/{}", folder_, name); }
std::string Mirror::current_digest() const { return os::read_file_if_exists(path("current")).value_or(""); }

std::shared_ptr<const Objects> Mirror::open_objects(const std::atomic<bool>* stopping) const {
  return std::make_shared<const Objects>(Repository{path("repo"), foreign_owner(settings_->folder), stopping}, folder_);
}

std::pair<std::string, std::shared_ptr<const Snapshot>> Mirror::current() const {
  static std::mutex mutex;
  static std::map<std::string, std::weak_ptr<const Snapshot>> in_use;
  const std::lock_guard lock(mutex);
  // A snapshot is removed only once another is current, so one that cannot be held has a successor.
  for (std::string tried;;) {
    const std::string digest = current_digest();
    if (digest.empty() || digest == tried) return {};
    const std::string file = path("snapshots/" + digest);
    const std::string identity = fmt::format("{} {}", file, os::status(file).value_or(os::FileStatus()).inode);
    if (auto known = in_use[identity].lock()) return {digest, std::move(known)};
    std::erase_if(in_use, [](const auto& entry) { return entry.second.expired(); });
    if (os::Descriptor hold = try_to_hold(file, LOCK_SH)) {
      const std::string refs = os::read_all(hold.get(), file);
      auto snapshot = std::make_shared<const Snapshot>(refs, open_objects(nullptr), std::move(hold));
      in_use[identity] = snapshot;
      return {digest, std::move(snapshot)};
    }
    tried = digest;
  }
}

Mirror::Health Mirror::health() const {
  const auto status = os::status(path("current"));
  return {status ? static_cast<double>(status->modified_ns) / 1e9 : 0, os::exists(path("failure"))};
}

os::Descriptor Mirror::lock() const {
  os::make_directories(os::dir_name(os::dir_name(settings_->folder)));  // what lies above the `cachedir` is not private
  while (true) {
    os::make_directories(path("snapshots"), {.mode = private_folder});
    os::Descriptor held = os::lock_file(path("lock"), true).value();
    struct stat status {};
    if (fstat(held.get(), &status) != 0) os::throw_errno("lock", path("lock"));
    // Whoever held it before may have removed the mirror.
    if (status.st_ino == os::status(path("lock")).value_or(os::FileStatus()).inode) return held;
  }
}

bool Mirror::update(const std::atomic<bool>* stopping) const {
  const os::WriteAccess caching(os::WriteAccess::allowed);
  const os::Descriptor held = lock();
  const auto objects = open_objects(stopping);
  bool has_changed = false;
  try {
    if (is_frozen()) throw Error("fileserver.lock has stopped its updates; fileserver.clear_lock resumes them");
    has_changed = fetch(objects);
  } catch (const Error& error) {
    os::write_file(path("failure"), error.message() + "\n", {.mode = 0600});
    throw;
  }
  os::remove_file(path("failure"));
  renew_stamp(settings_->folder);
  try {
    collect_locked(objects);
  } catch (const Error& error) {
    log::warning("Could not tidy the copy of the git remote {}: {}", source().url, error.message());
  }
  return has_changed;
}

bool Mirror::fetch(const std::shared_ptr<const Objects>& objects) const {
  const Repository& repository = objects->repository();
  os::exists(repository.folder) ? clear_remains(repository.folder) : create(repository);
  repository.fetch(source(), settings_->timeout);
  const std::string refs =
      repository.run({"for-each-ref", fmt::format("--format={}", Snapshot::format), "refs/remotes/", "refs/tags/"});
  const std::string digest = hex_digest("sha256", refs).substr(0, digest_length);
  const std::string file = path("snapshots/" + digest);
  if (digest == current_digest() && os::exists(file)) {
    os::set_times(path("current"), std::nullopt, std::nullopt);
    return false;
  }
  prepare(Snapshot(refs, objects));
  if (!os::exists(file)) os::write_file(file, refs, {.mode = 0600});
  os::write_file(path("current"), digest, {.mode = 0600});
  return true;
}

std::set<std::string> Mirror::served_commits(const Snapshot& snapshot) const {
  std::set<std::string> commits;
  for (const Remote* remote : remotes_) {
    Strings refs = {remote->fallback, remote->all_saltenvs, remote->branch};
    const Strings names = snapshot.names(remote->ref_types);
    if (remote->branch == "__env__") refs.insert(refs.end(), names.begin(), names.end());
    if (!remote->is_pillar()) {
      refs.push_back(remote->base);
      for (const std::string& saltenv : remote->environments(names))
        refs.push_back(remote->ref_of(saltenv).value_or(""));
    }
    for (const std::string& ref : refs) {
      if (const auto commit = snapshot.find(ref, remote->ref_types)) commits.insert(commit->id);
    }
  }
  return commits;
}

/// Unpacks what is new, so that a request need not.
void Mirror::prepare(const Snapshot& snapshot) const {
  std::set<std::string> commits = served_commits(snapshot);
  if (const auto before = current().second) {
    for (const std::string& commit : served_commits(*before)) commits.erase(commit);
  }
  Strings roots;
  for (const Remote* remote : remotes_) {
    roots.push_back(remote->root);
    for (const auto& entry : remote->saltenvs) roots.push_back(remote->root_of(entry.first));
    const auto base = remote->is_pillar() ? std::nullopt : remote->ref_of("base");
    if (base && remote->fallback.empty() && !snapshot.find(*base, remote->ref_types)) {
      log::warning("The git remote {} has no '{}', so it gives nothing to the environment 'base'; see gitfs_base",
                   remote->label(), *base);
    }
  }
  snapshot.objects()->prepare(commits, roots);
}

bool Mirror::has_garbage() const {
  const Strings digests = os::list_directory(path("snapshots"));
  // Under the lock, so that the snapshot which an update is about to make current is not mistaken for an old one.
  const auto held = digests.size() > 1 ? os::lock_file(path("lock"), false) : std::nullopt;
  const std::string current = held ? current_digest() : "";
  return held && std::ranges::any_of(digests, [&](const std::string& digest) {
           return digest != current && try_to_hold(path("snapshots/" + digest), LOCK_EX);
         });
}

void Mirror::collect(const std::atomic<bool>* stopping) const {
  const os::Descriptor held = lock();
  clear_remains(path("repo"));
  collect_locked(open_objects(stopping));
}

void Mirror::collect_locked(const std::shared_ptr<const Objects>& objects) const {
  const Strings digests = os::list_directory(path("snapshots"));
  if (digests.size() < 2) return;
  const std::string current = current_digest();
  std::set<std::string> newest;
  std::set<std::string> kept;
  std::set<std::string> dropped;
  std::map<std::string, os::Descriptor> unread;
  for (const std::string& digest : digests) {
    const std::string file = path("snapshots/" + digest);
    const Snapshot snapshot(os::read_file(file), objects);
    if (digest == current) newest = snapshot.commits();
    if (os::Descriptor hold = digest == current ? os::Descriptor() : try_to_hold(file, LOCK_EX)) {
      // A name of another length is that of a snapshot which was being written.
      if (digest.size() == digest_length) dropped.merge(snapshot.commits());
      unread.emplace(file, std::move(hold));
    } else {
      kept.merge(snapshot.commits());
      kept.merge(served_commits(snapshot));
    }
  }
  if (unread.empty()) return;
  objects->keep_only(kept);
  const Repository& repository = objects->repository();
  const std::string lost = repository.run({"rev-list", "--max-count=1", "--ignore-missing", "--stdin"},
                                          lines_of(dropped) + lines_of(kept, "^"));
  std::erase_if(kept, [&](const std::string& commit) { return newest.contains(commit); });
  constexpr std::size_t most_pack_files = 100;
  if (!lost.empty() || os::list_directory(path("repo/objects/pack")).size() > most_pack_files) prune(repository, kept);
  for (const auto& entry : unread) os::remove_file(entry.first);
}

void Mirror::remove() const {
  const os::Descriptor held = lock();
  discard(folder_);
}

bool Mirror::is_frozen() const { return os::exists(path("frozen")); }

void Mirror::set_frozen(bool frozen) const {
  const os::Descriptor held = lock();
  frozen ? os::write_file(path("frozen"), "") : void(os::remove_file(path("frozen")));
}

std::string cache_stamp(const std::string& cache) { return os::read_file_if_exists(cache + "/stamp").value_or(""); }

std::string foreign_owner(const std::string& cache) {
  const auto status = os::current_uid() == 0 ? os::status(os::dir_name(cache)) : std::nullopt;
  const auto owner = status && status->uid != 0 ? os::find_user(status->uid) : std::nullopt;
  return owner ? owner->name : "";
}

void remove_unnamed_mirrors(const Settings& settings) {
  const os::WriteAccess caching(os::WriteAccess::allowed);
  for (const std::string& name : os::list_directory(settings.folder)) {
    const std::string folder = os::join_path(settings.folder, name);
    const auto is_its_remote = [&](const Remote& remote) { return remote.source.key == name; };
    if (!os::is_directory(folder + "/snapshots") && !name.ends_with(".old")) continue;
    if (std::ranges::any_of(settings.remotes, is_its_remote)) continue;
    const auto held = os::lock_file(folder + "/lock", false);
    const auto is_unread = [&](const std::string& digest) {
      return bool(try_to_hold(fmt::format("{}/snapshots/{}", folder, digest), LOCK_EX));
    };
    if (held && std::ranges::all_of(os::list_directory(folder + "/snapshots"), is_unread)) discard(folder);
  }
}

}  // namespace brine::git
