
#include "base/data.h"
#include "base/log.h"
#include "base/text.h"
#include "function/registry.h"
#include "modules/file/edit.h"
#include "modules/file/paths.h"
#include "modules/shared/links.h"
#include "modules/shared/ownership.h"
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
  bool atomic = false;
  bool recurse = false;
  bool remove_existing = false;
  bool only_renames = false;
  bool verbose = false;
  std::optional<std::int64_t> days;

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
  os::write_in_place(followed_place(args.file()), TextLines{lines_of(args)}.text());
  return fmt::format("Wrote {} lines to \"{}\"", lines_of(args).size(), args.file());
}

Value append(Context&, const A& args) {
  append_lines(args.file(), lines_of(args));
  return fmt::format("Wrote {} lines to \"{}\"", lines_of(args).size(), args.file());
}

Value prepend(Context&, const A& args) {
  const Edit edit = start_edit_or_creation(args.file(), false);
  const TextLines added{lines_of(args), std::string(line_end_of(edit.before))};
  rewrite_file(args.file(), edit.encoding.encode(added.text() + edit.before));
  return fmt::format("Prepended {} lines to \"{}\"", added.lines.size(), args.file());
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
  args.ownership().apply(context, followed_place(args.file()));
  return mode_text(os::status(args.file())->mode);
}

template <bool follow_links>
Value change_owner(Context& context, const A& args) {
  args.ownership().apply(context, follow_links ? followed_place(args.file()) : os::Place(args.file()));
  return {};
}

Value make_link(Context&, const A& args) {
  const std::string link = absolute_path(args.other);
  const auto status = os::link_status(link);
  if (status && status->is_symlink() && os::read_link(link) == args.file()) return true;
  if (status && !args.force && !args.atomic)
    throw Error("Found existing {}: {}", status->is_symlink() ? "symlink" : "path", link);
  if (status && status->is_directory()) throw Error("Existing path is not a symlink: {}", link);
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

Value move_file(Context& context, const A& args) {
  if (args.only_renames) return rename_file(context, args);
  const std::string source = absolute_path(args.path);
  const std::string target = absolute_path(args.other);
  move_tree(source,
            os::is_directory(target) ? os::join_path(target, os::base_name(os::normalize_path(source))) : target);
  return Dict{{"result", true}, {"comment", fmt::format("'{}' moved to '{}'", source, target)}};
}

Value copy_file(Context&, const A& args) {
  const std::string source = follow_link(absolute_path(args.path));
  const std::string target = follow_link(expand_home(args.other));
  const auto status = os::status(source);
  if (!status) throw Error("No such file or directory '{}'", args.path);
  if (os::is_within(source, target) || os::is_within(target, source))
    throw Error("Could not copy '{}' to '{}': they overlap", source, target);
  if (status->is_directory() && !args.recurse) {
    throw Error("Cannot copy overwriting a directory without recurse flag set to true!");
  }
  if (status->is_directory()) os::make_directories_without_links(os::dir_name(target));
  const auto copy = os::Place::without_links(target);
  if (status->is_directory() && args.remove_existing) os::remove_tree(copy);
  copy_tree(os::Place::without_links(source), copy, owner_if_unprivileged());
  return true;
}

Value remove_path(Context&, const A& args) {
  const std::string path = absolute_path(args.path);
  if (!os::link_status(path)) return false;
  os::remove_tree(path);
  return true;
}

/// Removes empty folders, and goes on past those that it cannot.
class FolderRemover {
 public:
  explicit FolderRemover(const A& args) : args_(args) {}

  /// Returns whether the folder is gone.
  bool remove(const os::Place& folder) {
    constexpr double seconds_a_day = 86400;
    if (args_.recurse) {
      folder.for_each_child([&](const os::Place& child) {
        if (child.status().value_or(os::FileStatus{}).is_directory()) remove(child);
      });
    }
    const double age = os::unix_time() - static_cast<double>(folder.status().value().modified_ns) / 1e9;
    if (args_.days > 0 && age < static_cast<double>(*args_.days) * seconds_a_day) return false;
    try {
      os::remove_directory(folder);
    } catch (const Error& error) {
      log::error("{}", error.message());
      errors.emplace_back(List{folder.path(), error.message()});
      return false;
    }
    deleted.push_back(folder.path());
    return true;
  }

  Strings deleted;
  List errors;

 private:
  const A& args_;
};

Value remove_folder(Context&, const A& args) {
  const std::string path = absolute_path(args.path);
  if (!os::is_directory(path)) throw Error("A valid directory was not specified.");
  os::require_write_access(path);
  FolderRemover remover(args);
  const bool is_gone = remover.remove(os::normalize_path(path));
  const bool result = args.recurse ? remover.errors.empty() : is_gone;
  return args.verbose ? Value(Dict{{"deleted", remover.deleted}, {"errors", remover.errors}, {"result", result}})
                      : result;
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
  of_lines(writer("file.write", &write_lines, "path", "Write these lines over what a file holds.",
                  "salt '*' file.write /etc/motd Welcome"));
  of_lines(writer("file.append", &append, "path", "Add lines at the end.", "salt '*' file.append /etc/motd Welcome"));
  of_lines(
      writer("file.prepend", &prepend, "path", "Add lines at the start.", "salt '*' file.prepend /etc/motd Welcome"));
  of_folder(
      writer("file.mkdir", &make_folder, "dir_path", "Make a folder and its parents.", "salt '*' file.mkdir /srv/app"));
  of_folder(writer("file.makedirs", &make_parents, "path", "Make the folders that a path lies in.",
                   "salt '*' file.makedirs /srv/app/"));
  of_folder(writer("file.makedirs_perms", &make_folder, "name", "The same as file.mkdir.",
                   "salt '*' file.makedirs_perms /srv/app/log app app 0750"));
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
      .optional("force", &A::force, "Replace a file, or a link that points elsewhere.")
      .optional("atomic", &A::atomic, "The same: a link is always replaced in one step.")
      .inert({"follow_symlinks"}, "A dangling link counts as existing.");
  writer("file.link", &make_hard_link, "src", "Make a hard link to `src`.", "salt '*' file.link /srv/a /srv/b")
      .required("path", &A::other, "The link.");
  writer("file.rename", &rename_file, "src", "Rename within a file system.", "salt '*' file.rename /srv/a /srv/b")
      .required("dst", &A::other, "The new path.");
  writer("file.move", &move_file, "src", "Move, also to another file system.", "salt '*' file.move /srv/a /mnt/a")
      .required("dst", &A::other, "The new path, or a folder to move into.")
      .optional("disallow_copy_and_unlink", &A::only_renames, "Act as file.rename.");
  writer("file.copy", &copy_file, "src", "Copy a file or folder, with owner and mode.",
         "salt '*' file.copy /srv/a /srv/b")
      .required("dst", &A::other, "The path of the copy.")
      .optional("recurse", &A::recurse, "Allow a folder.")
      .optional("remove_existing", &A::remove_existing, "Empty the target folder first.");
  writer("file.remove", &remove_path, "path", "Remove a file or a tree; False when there is none.",
         "salt '*' file.remove /tmp/build");
  writer("file.rmdir", &remove_folder, "path", "Remove an empty folder; False when that fails.",
         "salt '*' file.rmdir /srv/old")
      .optional("recurse", &A::recurse, "First remove the empty folders under it.")
      .optional("verbose", &A::verbose, "Return what was deleted, and the errors.")
      .optional("older_than", &A::days, "Only folders that have not changed for so many days.");
}

}  // namespace brine::modules
