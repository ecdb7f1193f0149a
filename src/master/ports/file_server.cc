#include "master/ports/file_server.h"

#include "base/digest.h"
#include "base/error.h"
#include "base/text.h"
#include "git/remotes.h"
#include "os/clock.h"
#include "wire/names.h"

namespace brine::master {
namespace {

constexpr std::int64_t nanoseconds = 1'000'000'000;
constexpr std::size_t max_known_hashes = 100'000;
constexpr std::size_t max_files_in_request = 1000;
/// How much content one answer to fetch_files() carries.
constexpr std::size_t max_inline_bytes = 2 << 20;

/// What a minion takes from its master's settings when it compiles states. The first three are `env_only`.
constexpr config::SettingName shared_settings[] = {
    "top_file_merging_strategy", "env_order",        "default_top",  "renderer",        "failhard",  "state_top",
    "state_top_saltenv",         "state_auto_order", "state_events", "state_aggregate", "jinja_env", "jinja_sls_env",
    "jinja_lstrip_blocks",       "jinja_trim_blocks"};
constexpr std::size_t environment_settings = 3;

std::string checked_environment(const Value& name) {
  std::string text = name.is_none() ? "base" : name.str();
  if (!wire::is_valid_environment(text)) throw Error("its environment is not a name");
  return text;
}

std::string environment_of(const Value& load) { return checked_environment(load["saltenv"]); }
std::string prefix_of(const Value& load) {
  return load["prefix"].truthy() ? std::string(strip(load["prefix"].str(), "/")) : "";
}

Value stat_list(const os::FileStatus& status) {
  return List{status.raw_mode,
              status.inode,
              status.device,
              status.links,
              status.uid,
              status.gid,
              status.size,
              status.accessed_ns / nanoseconds,
              status.modified_ns / nanoseconds,
              status.changed_ns / nanoseconds};
}

bool is_unchanged(const os::FileStatus& before, const os::FileStatus& now) {
  return before.device == now.device && before.inode == now.inode && before.size == now.size &&
         before.modified_ns == now.modified_ns && before.changed_ns == now.changed_ns;
}

/// A file may change again within the tick of its time stamp, and look the same.
bool has_settled(const os::FileStatus& status) {
  constexpr double coarsest_tick_seconds = 2;
  return os::unix_time() - static_cast<double>(status.changed_ns) / nanoseconds > coarsest_tick_seconds;
}

}  // namespace

FileServer::FileServer(const config::Config& config)
    : config_(config),
      hash_type_(config.text("hash_type")),
      has_git_(git::serves_states(config)),
      roots_(std::make_shared<const Roots>(config)),
      git_(config) {}

void FileServer::replace_roots(const config::Config& config) { roots_.replace(std::make_shared<const Roots>(config)); }

Value FileServer::from_tree(const Value& load, const std::function<Value(FileSource& files)>& answer) {
  return git_.answer(load, [&](const auto& reading) { return answer(*roots_.get()->backends.open(reading)); });
}

std::optional<FileServer::File> FileServer::locate(FileSource& files, const std::string& saltenv,
                                                   std::string relative) const {
  auto path = files.fetch(saltenv, relative);
  auto status = path ? os::status(*path) : std::nullopt;
  if (!status || !status->is_file()) return std::nullopt;
  if (has_git_) {
    // The file in the cache has not the mode that it has in its commit.
    status->raw_mode &= ~status->mode;
    status->mode = files.mode(saltenv, relative).value_or(status->mode);
    status->raw_mode |= status->mode;
  }
  return File{std::move(relative), std::move(*path), *status};
}

std::optional<FileServer::File> FileServer::locate(FileSource& files, const Value& load) const {
  const std::string& written = load["path"].as_string();
  if (written.starts_with('|')) return locate(files, environment_of(load), written.substr(1));
  const Strings parts = split(written, "?", 1);
  Value saltenv = load["saltenv"];
  for (const std::string& option : parts.size() > 1 ? split(parts[1], "&") : Strings()) {
    if (const Strings pair = split(option, "=", 1); pair.size() == 2 && pair[0] == "saltenv") saltenv = pair[1];
  }
  return locate(files, checked_environment(saltenv), parts[0]);
}

std::string FileServer::hash_of(const File& file) {
  {
    const std::lock_guard lock(mutex_);
    const auto known = hashes_.find(file.path);
    if (known != hashes_.end() && is_unchanged(known->second.status, file.status)) return known->second.digits;
  }
  const bool settled = has_settled(file.status);
  std::string digits = os::hash_file(file.path, hash_type_);
  if (settled) {
    const std::lock_guard lock(mutex_);
    if (hashes_.size() >= max_known_hashes) hashes_.clear();
    hashes_[file.path] = {file.status, digits};
  }
  return digits;
}

Value FileServer::describe_hash(const File& file) { return Dict{{"hash_type", hash_type_}, {"hsum", hash_of(file)}}; }

Value FileServer::environments(const Value& load) {
  return from_tree(load, [](FileSource& files) { return files.environments(); });
}

Value FileServer::list_files(const Value& load) {
  return from_tree(load, [&](FileSource& files) { return files.list_files(environment_of(load), prefix_of(load)); });
}

Value FileServer::list_directories(const Value& load) {
  return from_tree(load,
                   [&](FileSource& files) { return files.list_directories(environment_of(load), prefix_of(load)); });
}

Value FileServer::list_empty_directories(const Value& load) {
  return from_tree(
      load, [&](FileSource& files) { return files.list_empty_directories(environment_of(load), prefix_of(load)); });
}

Value FileServer::list_symlinks(const Value& load) {
  return from_tree(load, [&](FileSource& files) { return files.list_symlinks(environment_of(load), prefix_of(load)); });
}

Value FileServer::hash(const Value& load) {
  return from_tree(load, [&](FileSource& files) {
    const auto file = locate(files, load);
    return file ? describe_hash(*file) : Value("");
  });
}

Value FileServer::find(const Value& load) {
  return from_tree(load, [&](FileSource& files) {
    const auto file = locate(files, load);
    if (!file) return Dict{{"path", ""}, {"rel", ""}};
    const char* backend = file->path.starts_with(git::cache_folder(config_) + "/") ? "gitfs" : "roots";
    return Dict{{"path", file->path}, {"rel", file->relative}, {"stat", stat_list(file->status)}, {"back", backend}};
  });
}

Value FileServer::hash_and_stat(const Value& load) {
  return from_tree(load, [&](FileSource& files) {
    const auto file = locate(files, load);
    return file ? List{describe_hash(*file), stat_list(file->status)} : List{"", nullptr};
  });
}

Value FileServer::serve(const Value& load) {
  const std::int64_t offset = load["loc"].as_int();
  if (offset < 0) throw Error("its offset is negative");
  return from_tree(load, [&](FileSource& files) {
    const auto file = locate(files, load);
    if (!file) return Dict{{"data", ""}, {"dest", ""}};
    const auto start = std::min<std::uint64_t>(offset, file->status.size);
    const auto length = std::min<std::uint64_t>(config_.integer("file_buffer_size"), file->status.size - start);
    return Dict{{"data", Value::bytes(os::read_range(file->path, start, length))}, {"dest", file->relative}};
  });
}

Value FileServer::fetch_files(const Value& load) {
  return from_tree(load, [&](FileSource& files) { return describe_files(files, load); });
}

Value FileServer::describe_files(FileSource& files, const Value& load) {
  const Dict& wanted = load["files"].as_dict();
  if (wanted.size() > max_files_in_request) throw Error("it asks for more than {} files", max_files_in_request);
  Dict found;
  std::size_t room = max_inline_bytes;
  const Value& path_in_each = load["in_each"];
  for (const auto& [name, held] : wanted) {
    const auto file = path_in_each.is_none() ? locate(files, environment_of(load), name.as_string())
                                             : locate(files, checked_environment(name), path_in_each.as_string());
    if (!file) continue;
    Dict entry{{"hsum", hash_of(*file)}, {"mode", file->status.mode}};
    if (entry.get("hsum") != held && file->status.size <= room) {
      std::string data = os::read_file(file->path);
      room -= std::min(room, data.size());
      entry.update({{"hsum", hex_digest(hash_type_, data)}, {"data", Value::bytes(std::move(data))}});
    }
    found.set(name, std::move(entry));
  }
  return Dict{{"hash_type", hash_type_}, {"files", std::move(found)}};
}

Value FileServer::master_settings(const Value& load) {
  return from_tree(load, [&](FileSource& files) { return describe_settings(files, load); });
}

Value FileServer::describe_settings(FileSource& files, const Value& load) const {
  Dict roots;
  for (const std::string& name : files.environments()) roots.set(name, List());
  Dict settings{{"file_roots", std::move(roots)}};
  const std::size_t count = load["env_only"].truthy() ? environment_settings : std::size(shared_settings);
  for (std::size_t index = 0; index < count; ++index)
    settings.set(shared_settings[index].text(), config_.get(shared_settings[index]));
  if (load["env_only"].truthy()) return settings;
  settings.set("nodegroups", roots_.get()->nodegroups);
  settings.set("__has_master_tops", config_.flag("master_tops"));
  settings.update(files.master_settings());
  return settings;
}

}  // namespace brine::master
