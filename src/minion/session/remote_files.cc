#include "minion/session/remote_files.h"

#include "base/data.h"
#include "base/digest.h"
#include "base/error.h"
#include "base/text.h"
#include "os/files.h"
#include "os/path.h"
#include "os/write.h"

namespace brine::minion {
namespace {

constexpr std::size_t files_in_a_request = 500;
/// A file that changes while it is fetched is fetched again.
constexpr int download_tries = 3;
constexpr unsigned permission_bits = 07777;

/// Whether a path stays below the folder that it is joined to.
bool is_confined(const std::string& path) {
  return !path.empty() && !path.starts_with('/') && path.find('\0') == std::string::npos &&
         !contains(split(path, "/"), "..");
}

/// A leading bar tells the master that a question mark is part of the name.
Dict naming(const std::string& saltenv, const std::string& path) {
  return {{"path", contains(path, "?") || path.starts_with('|') ? "|" + path : path}, {"saltenv", saltenv}};
}

}  // namespace

RemoteFiles::RemoteFiles(const config::Config& config, MasterLink& master, bool fetches_many)
    : master_(master, fetches_many),
      fetches_many_(fetches_many),
      folder_(os::join_path(config.text("cachedir"), "files")),
      hash_type_(config.text("hash_type")) {}

std::string RemoteFiles::copy_path(const std::string& saltenv, const std::string& path) const {
  return fmt::format("{}/{}/{}", folder_, saltenv, path);
}

std::string RemoteFiles::held_hash(const std::string& copy) const {
  return os::is_file(copy) ? os::hash_file(copy, hash_type_) : "";
}

/// What was a file in the roots may have become a folder, or the reverse.
void RemoteFiles::make_room(const std::string& copy) const {
  if (os::is_directory(copy)) os::remove_tree(copy);
  for (std::string above = os::dir_name(copy); above.size() > folder_.size() && !os::is_directory(above);
       above = os::dir_name(above)) {
    if (os::is_file(above)) os::remove_file(above);
  }
  os::make_directories(os::dir_name(folder_));
  os::make_directories(os::dir_name(copy), {.mode = 0700});
}

/// `entry` is what `_fetch_files` says of a file whose copy had the hash `held`.
void RemoteFiles::take_entry(const std::string& saltenv, const std::string& path, const Value& entry,
                             const Value& held) {
  if (contains(saltenv, "/")) shared_folders_.insert(split(saltenv, "/").front());
  Known known;
  if (!entry.is_none()) known = {entry["hsum"].as_string(), entry["mode"].as_int(), entry["hsum"] == held};
  if (!entry["data"].is_none()) {
    const os::WriteAccess caching(os::WriteAccess::allowed);
    const std::string copy = copy_path(saltenv, path);
    make_room(copy);
    os::AtomicFile file(copy, {.mode = 0600});
    file.write(entry["data"].as_string());
    file.commit(false);  // a copy is checked against its hash before each use
    known.is_cached = true;
  }
  files_[{saltenv, path}] = std::move(known);
}

void RemoteFiles::look_up_many(const std::string& saltenv, const Strings& paths) {
  Dict held;
  for (const std::string& path : paths) held.set(path, held_hash(copy_path(saltenv, path)));
  const Value reply = master_.request("_fetch_files", {{"saltenv", saltenv}, {"files", held}});
  if (!reply["files"].is_dict()) throw Error("The master refused to serve files of '{}'; see its log", saltenv);
  hash_type_ = reply["hash_type"].as_string();
  for (const std::string& path : paths) take_entry(saltenv, path, reply["files"][path], held.get(path));
}

RemoteFiles::Known& RemoteFiles::look_up(const std::string& saltenv, const std::string& path) {
  const std::pair key(saltenv, path);
  if (files_.contains(key) || !is_confined(saltenv) || !is_confined(path)) return files_[key];
  if (fetches_many_) {
    look_up_many(saltenv, {path});
  } else if (const Value reply = master_.request("_file_hash", naming(saltenv, path)); reply["hsum"].truthy()) {
    if (contains(saltenv, "/")) shared_folders_.insert(split(saltenv, "/").front());
    hash_type_ = reply["hash_type"].as_string();
    files_[key].hash = reply["hsum"].as_string();
  }
  return files_[key];
}

void RemoteFiles::expect_in_each(const Strings& saltenvs, const std::string& path) {
  if (!fetches_many_ || !is_confined(path) || !master_settings().get("__has_git").truthy()) return;
  for (std::size_t next = 0; next < saltenvs.size();) {
    Dict held;
    for (; next < saltenvs.size() && held.size() < files_in_a_request; ++next) {
      if (is_confined(saltenvs[next])) held.set(saltenvs[next], held_hash(copy_path(saltenvs[next], path)));
    }
    const Value reply = master_.request("_fetch_files", {{"in_each", path}, {"files", held}});
    if (!reply["files"].is_dict()) return;  // asking for each will say why
    hash_type_ = reply["hash_type"].as_string();
    for (const auto& [saltenv, hash] : held) take_entry(saltenv.str(), path, reply["files"][saltenv.str()], hash);
  }
}

void RemoteFiles::expect(const std::string& saltenv, const Strings& paths) {
  if (!fetches_many_ || !is_confined(saltenv)) return;
  Strings wanted;
  for (const std::string& path : paths) {
    if (is_confined(path) && !files_.contains({saltenv, path})) wanted.push_back(path);
    if (wanted.size() == files_in_a_request) look_up_many(saltenv, std::exchange(wanted, {}));
  }
  if (!wanted.empty()) look_up_many(saltenv, wanted);
}

void RemoteFiles::download(const std::string& saltenv, const std::string& path, Known& known) {
  const os::WriteAccess caching(os::WriteAccess::allowed);
  const std::string copy = copy_path(saltenv, path);
  make_room(copy);
  os::AtomicFile file(copy, {.mode = 0600});
  Digest digest(hash_type_);
  for (std::size_t offset = 0;;) {
    Dict fields = naming(saltenv, path);
    fields.set("loc", offset);
    const Value piece = master_.request("_serve_file", std::move(fields))["data"];
    if (!piece.truthy()) break;
    file.write(piece.as_string());
    digest.update(piece.as_string());
    offset += piece.as_string().size();
  }
  known.is_cached = to_hex(digest.finish()) == known.hash;
  if (known.is_cached) file.commit(false);
}

std::optional<std::string> RemoteFiles::fetch(const std::string& saltenv, const std::string& path) {
  const std::string copy = copy_path(saltenv, path);
  for (int attempt = 0; attempt < download_tries; ++attempt) {
    Known& known = look_up(saltenv, path);
    if (known.hash.empty()) return std::nullopt;
    if (!shared_folders_.empty() && shared_folders_.contains(split(saltenv, "/").front())) known.is_cached = false;
    known.is_cached = (known.is_cached && os::is_file(copy)) || held_hash(copy) == known.hash;
    if (!known.is_cached) download(saltenv, path, known);
    if (known.is_cached) return copy;
    files_.erase({saltenv, path});
  }
  throw Error("salt://{} keeps changing on the master while it is fetched", path);
}

std::optional<unsigned> RemoteFiles::mode(const std::string& saltenv, const std::string& path) {
  Known& known = look_up(saltenv, path);
  if (!known.hash.empty() && !known.mode) {
    const Value status = master_.request("_file_find", naming(saltenv, path))["stat"];
    if (status.truthy()) known.mode = status.as_list().front().as_int() & permission_bits;
  }
  return known.mode;
}

const Value& RemoteFiles::remembered(std::string_view command, Dict fields) {
  const std::string key = fmt::format("{} {}", command, Value(fields));
  if (!answers_.contains(key)) {
    Value answer = master_.request(command, std::move(fields));
    if (!answer.is_dict() && !answer.is_list()) throw Error("The master refused {}; see its log", key);
    answers_.emplace(key, std::move(answer));
  }
  return answers_.at(key);
}

Strings RemoteFiles::listing(std::string_view command, const std::string& saltenv, const std::string& prefix) {
  Strings paths = to_strings(remembered(command, {{"saltenv", saltenv}, {"prefix", prefix}}));
  // The master trims the slashes of a prefix.
  std::erase_if(paths, [&](const std::string& path) { return !is_confined(path) || !path.starts_with(prefix); });
  return sorted(std::move(paths));
}

Strings RemoteFiles::environments() { return to_strings(remembered("_file_envs", {})); }

Strings RemoteFiles::list_files(const std::string& saltenv, const std::string& prefix) {
  return listing("_file_list", saltenv, prefix);
}

Strings RemoteFiles::list_directories(const std::string& saltenv, const std::string& prefix) {
  return listing("_dir_list", saltenv, prefix);
}

Strings RemoteFiles::list_empty_directories(const std::string& saltenv, const std::string& prefix) {
  return listing("_file_list_emptydirs", saltenv, prefix);
}

Dict RemoteFiles::list_symlinks(const std::string& saltenv, const std::string& prefix) {
  Dict links;
  for (const auto& [path, target] : remembered("_symlink_list", {{"saltenv", saltenv}, {"prefix", prefix}}).as_dict()) {
    if (is_confined(path.str()) && path.str().starts_with(prefix)) links.set(path, target);
  }
  return links;
}

void RemoteFiles::forget() {
  files_.clear();
  answers_.clear();
}

Dict RemoteFiles::master_settings() { return remembered("_master_opts", {}).as_dict(); }

}  // namespace brine::minion
