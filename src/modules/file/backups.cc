// The earlier versions of files that `backup: minion` has kept.

#include <algorithm>
#include <set>

#include "base/regex.h"
#include "base/text.h"
#include "function/registry.h"
#include "modules/file/content.h"
#include "modules/shared/links.h"
#include "os/clock.h"
#include "os/path.h"

namespace brine::modules {
namespace {

struct BackupArgs {
  std::string path;
  std::optional<std::int64_t> number;

  std::string file() const { return expand_home(path); }
};

using A = BackupArgs;

struct Backup {
  std::string path;
  os::FileStatus status;
};

/// The newest first.
std::vector<Backup> backups_of(const Context& context, const std::string& path) {
  std::vector<Backup> backups;
  // A backup is filed under the real path; those of older releases, under the path that the state gave.
  for (const std::string& file : std::set{os::normalize_path(path), os::real_path(path)}) {
    const std::string folder = backup_folder_of(context, file);
    const std::string prefix = os::base_name(file) + "_";
    for (const std::string& name : os::list_directory(folder)) {
      if (!name.starts_with(prefix) || !glob_match("???_???_??_??:??:??_*_????", name.substr(prefix.size()))) continue;
      backups.push_back({os::join_path(folder, name), *os::status(os::join_path(folder, name))});
    }
  }
  std::sort(backups.begin(), backups.end(),
            [](const Backup& left, const Backup& right) { return left.status.modified_ns > right.status.modified_ns; });
  return backups;
}

Value list_backups(Context& context, const A& args) {
  Dict listing;
  for (const auto& [path, status] : backups_of(context, args.file())) {
    if (args.number && static_cast<std::int64_t>(listing.size()) >= *args.number) break;
    const std::string time = os::format_time(static_cast<double>(status.modified_ns) / 1e9, "%a %b %d %Y %H:%M:%S.%f");
    listing.set(listing.size(), Dict{{"Backup Time", time}, {"Location", path}, {"Size", status.size}});
  }
  return listing;
}

/// By name, the backups of the files in the folder of `path`.
Value list_folder_backups(Context& context, const A& args) {
  static const Regex backup(R"((.+)_\w{3}_\w{3}_\d\d_\d\d:\d\d:\d\d_\d+_\d{4})");
  const std::string folder = os::dir_name(args.file());
  Dict by_name;
  for (const std::string& stored : os::list_directory(backup_folder_of(context, os::real_path(folder) + "/file"))) {
    if (const auto match = backup.full_match(stored); match && !by_name.contains((*match)[1]))
      by_name.set((*match)[1], list_backups(context, {os::join_path(folder, (*match)[1]), args.number}));
  }
  return by_name;
}

std::optional<Backup> chosen_backup(const Context& context, const A& args) {
  const std::vector<Backup> backups = backups_of(context, args.file());
  const std::int64_t index = args.number.value_or(-1);
  if (index < 0 || index >= static_cast<std::int64_t>(backups.size())) return std::nullopt;
  return backups[index];
}

Value no_such_backup(const A& args) {
  return Dict{{"result", false},
              {"comment", fmt::format("backup_id '{}' does not exist for {}", args.number.value_or(-1), args.path)}};
}

Value restore_backup(Context& context, const A& args) {
  const auto backup = chosen_backup(context, args);
  if (!backup) return no_such_backup(args);
  const os::Place place = followed_place(args.file());
  back_up_on_minion(context, place);
  os::duplicate_file(backup->path, place, {backup->status.mode, backup->status.uid, backup->status.gid});
  return Dict{{"result", true}, {"comment", fmt::format("Successfully restored {} to {}", backup->path, args.path)}};
}

Value delete_backup(Context& context, const A& args) {
  const auto backup = chosen_backup(context, args);
  if (!backup) return no_such_backup(args);
  os::remove_file(backup->path);
  return Dict{{"result", true}, {"comment", "Successfully removed " + backup->path}};
}

}  // namespace

void declare_file_backups(Module& module) {
  module.function("file.list_backups", &list_backups, "List a file's backups, the newest first.")
      .required("path", &A::path, "The path.")
      .example("salt '*' file.list_backups /etc/motd")
      .optional("limit", &A::number, "The most to list.");
  module.function("file.restore_backup", &restore_backup, "Bring a backup back.")
      .required("path", &A::path, "The path.")
      .example("salt '*' file.restore_backup /etc/motd 0")
      .required("backup_id", &A::number, "Its number in file.list_backups.");
  module.function("file.delete_backup", &delete_backup, "Remove a backup.")
      .required("path", &A::path, "The path.")
      .example("salt '*' file.delete_backup /etc/motd 0")
      .required("backup_id", &A::number, "Its number in file.list_backups.");
  module.function("file.list_backups_dir", &list_folder_backups, "List the backups of the files in a folder.")
      .required("path", &A::path, "The folder, with a slash at its end.")
      .example("salt '*' file.list_backups_dir /etc/nginx/")
      .optional("limit", &A::number, "The most to list of each.");
  module.function_alias("file.list_backup", "file.list_backups");
  module.function_alias("file.remove_backup", "file.delete_backup");
}

}  // namespace brine::modules
