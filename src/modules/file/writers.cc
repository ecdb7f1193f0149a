#include <algorithm>

#include "base/data.h"
#include "base/text.h"
#include "function/registry.h"
#include "modules/file/content.h"
#include "modules/file/paths.h"
#include "modules/shared/text_file.h"
#include "modules/shared/tool.h"
#include "os/accounts.h"
#include "os/clock.h"
#include "os/path.h"

namespace brine::modules {
namespace {

struct WriteArgs {
  std::string path;
  std::string other;
  Strings lines;
  Value lines_by_name;
  Value user;
  Value group;
  Value mode;
  Value accessed;
  Value modified;
  bool force = false;
  bool recurse = false;
  bool remove_existing = false;
  std::optional<std::int64_t> number;

  std::string file() const { return expand_home(path); }
  Ownership ownership() const { return {user, group, parse_mode(mode)}; }
};

using A = WriteArgs;

std::string absolute_path(const std::string& path) {
  std::string expanded = expand_home(path);
  if (!os::is_absolute(expanded)) throw Error("File path must be absolute: {}", path);
  return expanded;
}

Strings lines_of(const A& args) { return args.lines_by_name.is_none() ? args.lines : to_strings(args.lines_by_name); }

Value write_lines(Context&, const A& args) {
  rewrite_file(args.file(), TextLines{lines_of(args)}.text());
  return fmt::format("Wrote {} lines to \"{}\"", lines_of(args).size(), args.file());
}

template <bool at_end>
Value add_lines(Context&, const A& args) {
  TextLines file = TextLines::read(args.file());
  const Strings added = lines_of(args);
  file.lines.insert(at_end ? file.lines.end() : file.lines.begin(), added.begin(), added.end());
  rewrite_file(args.file(), file.text());
  return fmt::format("{} {} lines to \"{}\"", at_end ? "Wrote" : "Prepended", added.size(), args.file());
}

Value touch(Context&, const A& args) {
  touch_path(args.file(), args.accessed, args.modified);
  return true;
}

Value make_folder(Context& context, const A& args) {
  os::make_directories(os::normalize_path(args.file()), args.ownership().resolve(context));
  return true;
}

Value make_parents(Context& context, const A& args) {
  const std::string folder = os::normalize_path(os::dir_name(args.file()));
  if (os::is_directory(folder)) return fmt::format("Directory '{}' already exists", folder);
  os::make_directories(folder, args.ownership().resolve(context));
  return {};
}

Value set_mode(Context& context, const A& args) {
  if (!os::exists(args.file())) throw Error("{}: File not found", args.path);
  args.ownership().apply(context, os::real_path(args.file()));
  return mode_text(os::status(args.file())->mode);
}

template <bool follow_links>
Value change_owner(Context& context, const A& args) {
  args.ownership().apply(context, follow_links ? os::real_path(args.file()) : args.file());
  return {};
}

Value make_link(Context&, const A& args) {
  const std::string link = absolute_path(args.other);
  const auto status = os::link_status(link);
  if (status && status->is_symlink() && os::read_link(link) == args.file()) return true;
  if (status && !args.force) throw Error("Found existing {}: {}", status->is_symlink() ? "symlink" : "path", link);
  if (status && !status->is_symlink()) throw Error("Existing path is not a symlink: {}", link);
  os::make_symlink(args.file(), link);
  return true;
}

Value make_hard_link(Context&, const A& args) {
  if (os::link_status(args.other)) throw Error("Could not create '{}': it exists", args.other);
  os::make_hard_link(absolute_path(args.path), args.other);
  return true;
}

Value rename_file(Context&, const A& args) {
  os::rename_path(absolute_path(args.path), expand_home(args.other));
  return true;
}

Value move_file(Context&, const A& args) {
  const std::string source = absolute_path(args.path);
  const std::string target = absolute_path(args.other);
  move_tree(source,
            os::is_directory(target) ? os::join_path(target, os::base_name(os::normalize_path(source))) : target);
  return Dict{{"result", true}, {"comment", fmt::format("'{}' moved to '{}'", source, target)}};
}

Value copy_file(Context&, const A& args) {
  const std::string source = os::real_path(absolute_path(args.path));
  const std::string target = os::real_path(expand_home(args.other));
  const auto status = os::status(source);
  if (!status) throw Error("No such file or directory '{}'", args.path);
  if (os::is_within(source, target) || os::is_within(target, source))
    throw Error("Could not copy '{}' to '{}': they overlap", source, target);
  if (status->is_directory() && !args.recurse) {
    throw Error("Cannot copy overwriting a directory without recurse flag set to true!");
  }
  if (status->is_directory() && args.remove_existing) os::remove_tree(target);
  copy_tree(source, target, os::current_uid() == 0);
  return true;
}

Value remove_path(Context&, const A& args) {
  const std::string path = absolute_path(args.path);
  if (!os::link_status(path)) return false;
  os::remove_tree(path);
  return true;
}

Value remove_folder(Context&, const A& args) {
  if (!os::is_directory(absolute_path(args.path))) throw Error("A valid directory was not specified.");
  os::remove_directory(args.file());
  return true;
}

struct Backup {
  std::string path;
  os::FileStatus status;
};

/// The newest first.
std::vector<Backup> backups_of(const Context& context, const std::string& path) {
  const std::string folder = backup_folder_of(context, path);
  const std::string prefix = os::base_name(path) + "_";
  std::vector<Backup> backups;
  for (const std::string& name : os::list_directory(folder)) {
    if (!name.starts_with(prefix) || !glob_match("???_???_??_??:??:??_*_????", name.substr(prefix.size()))) continue;
    backups.push_back({os::join_path(folder, name), *os::status(os::join_path(folder, name))});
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

Backup chosen_backup(const Context& context, const A& args) {
  const std::vector<Backup> backups = backups_of(context, args.file());
  const std::int64_t index = args.number.value_or(-1);
  if (index < 0 || index >= static_cast<std::int64_t>(backups.size()))
    throw Error("backup_id '{}' does not exist for {}", index, args.path);
  return backups[index];
}

Value restore_backup(Context& context, const A& args) {
  const Backup backup = chosen_backup(context, args);
  back_up_on_minion(context, args.file());
  os::copy_file(backup.path, os::real_path(args.file()), {backup.status.mode, backup.status.uid, backup.status.gid});
  return Dict{{"result", true}, {"comment", fmt::format("Successfully restored {} to {}", backup.path, args.path)}};
}

Value delete_backup(Context& context, const A& args) {
  const Backup backup = chosen_backup(context, args);
  os::remove_file(backup.path);
  return Dict{{"result", true}, {"comment", "Successfully removed " + backup.path}};
}

}  // namespace

void declare_file_writers(Module& module) {
  const auto writer = [&](std::string_view name, auto body, std::string_view path_name, std::string_view doc,
                          std::string_view example) {
    return module.function(name, body, doc).required(path_name, &A::path, "The path.").example(example);
  };
  const auto of_lines = [](Declaration<A> declaration) {
    declaration.rest("lines", &A::lines, "The lines.")
        .optional("args", &A::lines_by_name, "The lines, when one holds '='.");
  };
  const auto of_folder = [](Declaration<A> declaration) {
    declaration.optional("user", &A::user, "The owner.")
        .optional("group", &A::group, "The group.")
        .optional("mode", &A::mode, "The permissions.");
  };
  const auto of_owner = [](Declaration<A> declaration) {
    declaration.required("user", &A::user, "The owner.").required("group", &A::group, "The group.");
  };
  of_lines(writer("file.write", &write_lines, "path", "Replace a file with these lines.",
                  "salt '*' file.write /etc/motd Welcome"));
  of_lines(writer("file.append", &add_lines<true>, "path", "Add lines at the end.",
                  "salt '*' file.append /etc/motd Welcome"));
  of_lines(writer("file.prepend", &add_lines<false>, "path", "Add lines at the start.",
                  "salt '*' file.prepend /etc/motd Welcome"));
  of_folder(
      writer("file.mkdir", &make_folder, "dir_path", "Make a folder and its parents.", "salt '*' file.mkdir /srv/app"));
  of_folder(writer("file.makedirs", &make_parents, "path", "Make the folders that a path lies in.",
                   "salt '*' file.makedirs /srv/app/"));
  of_owner(writer("file.chown", &change_owner<true>, "path", "Set the owner and group.",
                  "salt '*' file.chown /srv/app app app"));
  of_owner(writer("file.lchown", &change_owner<false>, "path", "Set them on a link itself.",
                  "salt '*' file.lchown /srv/now app app"));
  writer("file.chgrp", &change_owner<true>, "path", "Set the group.", "salt '*' file.chgrp /srv/app adm")
      .required("group", &A::group, "The group.");
  writer("file.set_mode", &set_mode, "path", "Set the permissions.", "salt '*' file.set_mode /srv/app 0750")
      .required("mode", &A::mode, "The permissions, in octal.");
  writer("file.touch", &touch, "name", "Create a file, or set its times.", "salt '*' file.touch /run/ready")
      .optional("atime", &A::accessed, "The access time, in seconds since 1970.")
      .optional("mtime", &A::modified, "The modification time.");
  writer("file.symlink", &make_link, "src", "Make a symbolic link to `src`.", "salt '*' file.symlink /srv/1.4 /srv/now")
      .required("path", &A::other, "The link.")
      .optional("force", &A::force, "Replace a link that points elsewhere.")
      .optional("atomic", &A::force, "The same: a link is always replaced in one step.")
      .inert({"follow_symlinks"}, "A dangling link counts as existing.");
  writer("file.link", &make_hard_link, "src", "Make a hard link to `src`.", "salt '*' file.link /srv/a /srv/b")
      .required("path", &A::other, "The link.");
  writer("file.rename", &rename_file, "src", "Rename within a file system.", "salt '*' file.rename /srv/a /srv/b")
      .required("dst", &A::other, "The new path.");
  writer("file.move", &move_file, "src", "Move, also to another file system.", "salt '*' file.move /srv/a /mnt/a")
      .required("dst", &A::other, "The new path, or a folder to move into.")
      .unsupported({"disallow_copy_and_unlink"});
  writer("file.copy", &copy_file, "src", "Copy a file or folder, with owner and mode.",
         "salt '*' file.copy /srv/a /srv/b")
      .required("dst", &A::other, "The path of the copy.")
      .optional("recurse", &A::recurse, "Allow a folder.")
      .optional("remove_existing", &A::remove_existing, "Empty the target folder first.");
  writer("file.remove", &remove_path, "path", "Remove a file or a tree; False when there is none.",
         "salt '*' file.remove /tmp/build");
  writer("file.rmdir", &remove_folder, "path", "Remove an empty folder.", "salt '*' file.rmdir /srv/old")
      .unsupported({"recurse", "verbose", "older_than"});
  writer("file.list_backups", &list_backups, "path", "List a file's backups, the newest first.",
         "salt '*' file.list_backups /etc/motd")
      .optional("limit", &A::number, "The most to list.");
  writer("file.restore_backup", &restore_backup, "path", "Bring a backup back.",
         "salt '*' file.restore_backup /etc/motd 0")
      .required("backup_id", &A::number, "Its number in file.list_backups.");
  writer("file.delete_backup", &delete_backup, "path", "Remove a backup.", "salt '*' file.delete_backup /etc/motd 0")
      .required("backup_id", &A::number, "Its number in file.list_backups.");
}

}  // namespace brine::modules
