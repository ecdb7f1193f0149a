#include "base/text.h"
#include "function/registry.h"
#include "modules/file/managed.h"
#include "modules/file/paths.h"
#include "os/accounts.h"
#include "os/path.h"

namespace brine::modules {
namespace {

struct LinkArgs : OwnerArgs {
  std::string name;
  std::string target;
  bool force = false;
  std::string backupname;
  bool makedirs = false;
  Value dir_mode;
  bool inherit_user_and_group = false;
  bool atomic = false;
  bool only_renames = false;
};

/// Unless told otherwise, a link belongs to whoever runs the minion, and to its owner's primary group.
Ownership owner_of_link(Context& context, const LinkArgs& args, const std::string& path) {
  Ownership ownership{args.wanted_user(), args.group};
  if (args.inherit_user_and_group) {
    const auto own = os::link_status(path);
    if (const auto model = own ? own : os::status(os::dir_name(path))) {
      if (ownership.user.is_none()) ownership.user = user_name_of(model->uid);
      if (ownership.group.is_none()) ownership.group = group_name_of(model->gid);
    }
  }
  if (ownership.user.is_none()) ownership.user = user_name_of(os::current_uid());
  if (const auto uid = uid_of(context, ownership.user); uid && ownership.group.is_none()) {
    if (const auto user = os::find_user(*uid)) ownership.group = group_name_of(user->gid);
  }
  return ownership;
}

Plan correct_owner(Context& context, const std::string& path, const os::FileStatus& status,
                   const Ownership& ownership) {
  const std::string owner = fmt::format("{}:{}", ownership.user, ownership.group);
  if (ownership.differences(context, status).empty()) {
    return {fmt::format("The symlink {} is present", path),
            fmt::format("Symlink {} is present and owned by {}", path, owner)};
  }
  return Plan::of(
      fmt::format("The symlink {} is present, but the ownership of the symlink would be changed from {}:{} to {}", path,
                  user_name_of(status.uid), group_name_of(status.gid), owner),
      fmt::format("Set ownership of symlink {} to {}", path, owner),
      {.changes = {{"ownership", owner}},
       .apply = [&context, path, ownership](Outcome&) { ownership.apply(context, path); }});
}

/// Returns where a file or folder that has the link's name is to be moved; empty when it is to be removed.
std::string place_for_obstacle(const LinkArgs& args, const std::string& path, const os::FileStatus& obstacle) {
  if (args.backupname.empty()) {
    if (args.force || (args.atomic && !obstacle.is_directory())) return "";
    const char* kind = obstacle.is_file() ? "File" : obstacle.is_directory() ? "Directory" : "File system entry";
    throw Error("{} exists where the symlink {} should be", kind, path);
  }
  if (!os::is_absolute(args.backupname) && contains(args.backupname, "/")) {
    throw Error("Backupname must be an absolute path or a file name: {}", args.backupname);
  }
  std::string backup = os::join_path(os::dir_name(path), args.backupname);
  refuse_overlap(path, backup);
  if (os::link_status(backup) && !args.force) {
    throw Error("Symlink & backup dest exists and Force not set. {} -> {} - backup: {}", path, args.target, backup);
  }
  return backup;
}

Plan symlink(Context& context, const LinkArgs& args) {
  const std::string path(rstrip(absolute_name(args.name), "/"));
  if (path.empty() || args.target.empty()) throw Error("Must provide name and target to file.symlink");
  const Ownership ownership = owner_of_link(context, args, path);
  const auto status = os::link_status(path);
  const bool is_link = status && status->is_symlink();
  if (is_link && os::normalize_path(os::read_link(path)) == os::normalize_path(args.target)) {
    return correct_owner(context, path, *status, ownership);
  }
  const bool is_obstacle = status && !is_link;
  const std::string backup = is_obstacle ? place_for_obstacle(args, path, *status) : "";
  Step step{.changes = {{"new", path}}};
  step.apply = [&context, &args, path, ownership, backup, must_clear = is_obstacle && !status->is_file()](Outcome&) {
    const os::Attributes attributes = ownership.resolve(context);
    if (!provide_parent(context, path, args.makedirs, {ownership.user, ownership.group, parse_mode(args.dir_mode)})) {
      throw Error("Directory {} for symlink is not present", os::dir_name(path));
    }
    if (!backup.empty()) {
      os::remove_tree(backup);
      args.only_renames ? os::rename_path(path, backup) : move_tree(path, backup);
    } else if (must_clear) {
      os::remove_tree(path);
    }
    os::make_symlink(args.target, path);
    os::set_attributes(path, attributes);
  };
  std::string would = fmt::format("Symlink {} to {} is set for creation", path, args.target);
  if (is_link) {
    step.forecast = Dict{{"change", path}};
    would = fmt::format("Link {} target is set to be changed to {}", path, args.target);
  } else if (is_obstacle) {
    step.forecast = Dict{};
    would = fmt::format("The file or directory {} is set for removal to make way for a new symlink targeting {}", path,
                        args.target);
  }
  if (const std::string parent = os::dir_name(path); !os::is_directory(parent)) {
    would += args.makedirs ? fmt::format("\n{} will be created", parent)
                           : fmt::format("\nDirectory {} for symlink is not present", parent);
  }
  return Plan::of(would, fmt::format("Created new symlink {} -> {}", path, args.target), std::move(step));
}

Plan hardlink(Context& context, const LinkArgs& args) {
  const std::string path = absolute_name(args.name);
  const std::string target = expand_home(args.target);
  if (!os::is_absolute(target)) throw Error("Specified target {} is not an absolute path", target);
  const auto original = os::link_status(target);
  const auto status = os::link_status(path);
  if (!original) throw Error("Target {} for hard link does not exist", target);
  if (original->is_directory()) throw Error("Unable to hard link from directory {}", target);
  if (status && status->is_directory()) throw Error("Unable to hard link to directory {}", path);
  if (status && status->inode == original->inode && status->device == original->device) {
    return {fmt::format("The hard link {} is presently targetting {}", path, target),
            fmt::format("Target of hard link {} is already pointing to {}", path, target)};
  }
  const bool is_link = status && status->links > 1;
  if (status && !is_link && !args.force) throw Error("File exists where the hard link {} should be", path);
  return Plan::of(fmt::format("Hard link {} to {} is set for creation", path, target),
                  fmt::format("{} hard link {} -> {}", is_link ? "Set target of" : "Created new", path, target),
                  {.changes = {{"new", path}}, .apply = [&context, &args, path, target](Outcome&) {
                     if (!provide_parent(context, path, args.makedirs,
                                         {args.wanted_user(), args.group, parse_mode(args.dir_mode)})) {
                       throw Error("Directory {} for hard link is not present", os::dir_name(path));
                     }
                     os::make_hard_link(target, path);
                   }});
}

}  // namespace

void declare_file_links(Module& module) {
  using A = LinkArgs;
  const auto link = [&](std::string_view name, auto body, std::string_view doc, std::string_view example) {
    return module.state(name, body, doc)
        .required("name", &A::name, "The absolute path of the link.")
        .required("target", &A::target, "What it points to.")
        .optional("force", &A::force, "Remove a file or folder that is in the way.")
        .optional("makedirs", &A::makedirs, "Create missing parent folders.")
        .optional("user", &A::user, "The owner of a symbolic link, and of folders that are created.")
        .optional("owner", &A::owner, "Another name for `user`.")
        .optional("group", &A::group, "Their group.")
        .warns_of_unknown()
        .example(example);
  };
  auto symbolic = link("file.symlink", &symlink, "Make a symbolic link, or point it elsewhere.",
                       "/opt/app/current:\n  file.symlink:\n    - target: /opt/app/1.4");
  symbolic.optional("backupname", &A::backupname, "Move a file or folder that is in the way to this name.")
      .optional("mode", &A::dir_mode, "The permissions of folders that are created.")
      .optional("inherit_user_and_group", &A::inherit_user_and_group, "Keep the link's owner, or take its folder's.")
      .optional("atomic", &A::atomic, "Replace a file that is in the way. A link is always replaced in one step.")
      .optional("disallow_copy_and_unlink", &A::only_renames, "Fail rather than move a backup to another file system.")
      .inert({"follow_symlinks"}, "A link is replaced whether or not its target exists.");
  declare_windows_permissions(symbolic);
  link("file.hardlink", &hardlink, "Make a hard link.", "/srv/b/data:\n  file.hardlink:\n    - target: /srv/a/data")
      .optional("dir_mode", &A::dir_mode, "The permissions of folders that are created.");
}

}  // namespace brine::modules
