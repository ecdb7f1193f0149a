#include "modules/file/paths.h"

#include <sys/stat.h>

#include "base/text.h"
#include "function/registry.h"
#include "modules/file/managed.h"
#include "modules/shared/links.h"
#include "os/accounts.h"
#include "os/path.h"

namespace brine::modules {
namespace {

struct PathArgs {
  std::string name;
};

struct TouchArgs : PathArgs {
  Value accessed;
  Value modified;
  bool makedirs = false;
};

struct TransferArgs : PathArgs, OwnerArgs {
  std::string source;
  bool force = false;
  bool makedirs = false;
  bool preserve = false;
  Value mode;
  Value dir_mode;
  bool subdir = false;
};

std::optional<long long> nanoseconds_of(const Value& seconds) {
  if (seconds.is_none()) return std::nullopt;
  const auto whole =
      parse_int(seconds.is_float() ? std::to_string(static_cast<long long>(seconds.as_float())) : seconds.str());
  if (!whole) throw Error("atime and mtime must be integers");
  return *whole * 1'000'000'000LL;
}

Plan absent(Context&, const PathArgs& args) {
  const std::string path = absolute_name(args.name);
  if (os::normalize_path(path) == "/") throw Error("Refusing to make \"/\" absent");
  const auto status = os::link_status(std::string(rstrip(path, "/")));
  if (!status) return Plan::nothing(fmt::format("File {} is not present", path));
  const std::string kind = status->is_directory() ? "Directory" : "File";
  return Plan::of(fmt::format("{} {} is set for removal", kind, path),
                  fmt::format("Removed {} {}", to_lower(kind), path),
                  {.changes = {{"removed", path}}, .apply = [path](Outcome&) { os::remove_tree(path); }});
}

Plan exists(Context&, const PathArgs& args) {
  if (!os::exists(expand_home(args.name))) throw Error("Specified path {} does not exist", args.name);
  return Plan::nothing(fmt::format("Path {} exists", args.name));
}

Plan missing(Context&, const PathArgs& args) {
  if (os::exists(expand_home(args.name))) throw Error("Specified path {} exists", args.name);
  return Plan::nothing(fmt::format("Path {} is missing", args.name));
}

Plan touch(Context& context, const TouchArgs& args) {
  const std::string path = absolute_name(args.name);
  for (const Value& time : {args.accessed, args.modified}) nanoseconds_of(time);  // so that a dry run refuses them too
  const auto apply = [&context, &args, path](Outcome&) {
    if (!provide_parent(context, path, args.makedirs, {})) throw Error("Directory not present to touch file {}", path);
    touch_path(path, args.accessed, args.modified);
  };
  const auto status = os::status(path);
  if (!status) {
    return Plan::of(fmt::format("File {} is set to be created", path), fmt::format("Created empty file {}", path),
                    {.changes = {{"new", path}}, .apply = apply});
  }

  return Plan::of(fmt::format("Times set to be updated on file {}", path),
                  fmt::format("Updated times on {} {}", status->is_directory() ? "directory" : "file", path),
                  {.changes = {{"touched", path}}, .apply = apply});
}

Plan not_overwritten(const std::string& path) {
  return Plan::nothing(fmt::format("The target file \"{}\" exists and will not be overwritten", path));
}

void require_parent(Context& context, const std::string& path, bool makedirs, const Ownership& ownership) {
  if (provide_parent(context, path, makedirs, ownership)) return;
  throw Error("The target directory {} is not present", os::dir_name(path));
}

/// A program that runs as its owner or group must not come to run as another.
unsigned mode_of_copy(const os::FileStatus& original, const os::Attributes& owner) {
  unsigned mode = original.mode;
  if (original.is_file() && owner.uid.value_or(os::current_uid()) != original.uid) mode &= ~S_ISUID;
  if (original.is_file() && owner.gid.value_or(os::current_gid()) != original.gid) mode &= ~S_ISGID;
  return mode;
}

void copy_into_place(Context& context, const TransferArgs& args, const std::string& source, const std::string& path,
                     const Ownership& ownership) {
  require_parent(context, path, args.makedirs, {ownership.user, ownership.group, parse_mode(args.dir_mode)});
  os::Attributes attributes = ownership.resolve(context);
  const auto from = os::Place::without_links(source);
  const auto to = os::Place::without_links(with_real_folder(path));
  const os::FileStatus original = from.status().value_or(os::FileStatus{});
  if (args.preserve || args.mode.is_none()) attributes.mode = mode_of_copy(original, attributes);
  if (const auto in_the_way = to.status(); in_the_way && (original.is_directory() || in_the_way->is_directory())) {
    os::remove_tree(to);
  }
  if (original.is_file()) return os::duplicate_file(from, to, attributes);
  if (!original.is_directory()) return os::copy_file(source, to, attributes);  // such as /dev/null
  copy_tree(from, to, args.preserve ? std::nullopt : std::optional(attributes));
  os::set_attributes(to, attributes);
}

Plan copy(Context& context, const TransferArgs& args) {
  std::string path = absolute_name(args.name);
  const std::string source = expand_home(args.source);
  const auto original = os::status(source);
  if (!original) throw Error("Source file \"{}\" is not present", source);
  if (args.subdir && os::is_directory(path)) path = os::join_path(path, os::base_name(source));
  if (os::link_status(path) && !args.force) return not_overwritten(path);
  const std::string real_source = follow_link(source);
  refuse_overlap(real_source, path);

  Ownership ownership{user_name_of(original->uid), group_name_of(original->gid), original->mode};
  if (!args.preserve) {
    ownership = {args.wanted_user().is_none() ? user_name_of(os::current_uid()) : args.wanted_user(), args.group,
                 parse_mode(args.mode).value_or(original->mode)};
    const auto uid = uid_of(context, ownership.user);
    const auto owner = uid ? os::find_user(*uid) : std::nullopt;
    if (args.group.is_none() && owner) ownership.group = group_name_of(owner->gid);
  }
  Dict changes{{path, source}};
  changes.update(
      ownership.differences(context, {.mode = original->mode, .uid = os::current_uid(), .gid = os::current_gid()}));
  const bool identical = original->is_file() && os::is_file(path) && os::same_content(source, path);
  return Plan::of(
      fmt::format("File \"{}\" is set to be copied to \"{}\"", source, path),
      fmt::format("Copied \"{}\" to \"{}\"{}", source, path,
                  identical ? " - files are identical but force flag is set" : ""),
      {.changes = changes, .forecast = Dict{}, .apply = [&context, &args, real_source, path, ownership](Outcome&) {
         copy_into_place(context, args, real_source, path, ownership);
       }});
}

Plan rename(Context& context, const TransferArgs& args) {
  const std::string path = os::normalize_path(absolute_name(args.name));
  const std::string source = os::normalize_path(expand_home(args.source));
  const auto original = os::link_status(source);
  if (!original) return Plan::nothing(fmt::format("Source file \"{}\" has already been moved out of place", source));
  const auto in_the_way = os::link_status(path);
  if (in_the_way && !args.force) return not_overwritten(path);
  refuse_overlap(source, path);
  const bool must_clear = in_the_way && (in_the_way->is_directory() || original->is_directory());
  return Plan::of(
      fmt::format("File \"{}\" is set to be moved to \"{}\"", source, path),
      fmt::format("Moved \"{}\" to \"{}\"", source, path),
      {.changes = {{path, source}}, .forecast = Dict{}, .apply = [&context, &args, source, path, must_clear](Outcome&) {
         require_parent(context, path, args.makedirs, {});
         if (must_clear) os::remove_tree(path);
         move_tree(source, path);
       }});
}

}  // namespace

void copy_tree(const os::Place& from, const os::Place& to, const std::optional<os::Attributes>& owner) {
  const auto status = from.status();
  if (!status) throw Error("No such file or directory '{}'", from.path());
  os::Attributes attributes = owner.value_or(os::Attributes{.uid = status->uid, .gid = status->gid});
  attributes.mode = mode_of_copy(*status, attributes);
  if (status->is_symlink()) {
    os::make_symlink(from.link_target(), to);
    os::set_attributes(to, attributes);
  } else if (status->is_file()) {
    os::duplicate_file(from, to, attributes);
  } else if (status->is_directory()) {
    os::make_directory(to, {.mode = 0700});
    from.for_each_child(
        [&](const os::Place& child) { copy_tree(child, to.child(os::base_name(child.path())), owner); });
    os::set_attributes(to, attributes);
  } else {
    throw Error("Cannot copy {}: it is a device, a pipe or a socket", from.path());
  }
  os::set_times(to, status->accessed_ns, status->modified_ns);
}

std::optional<os::Attributes> owner_if_unprivileged() {
  return os::current_uid() == 0 ? std::nullopt : std::optional(os::Attributes{});
}

void refuse_overlap(const std::string& source, const std::string& target) {
  if (os::is_within(with_real_folder(source), with_real_folder(target)) ||
      os::is_within(with_real_folder(target), with_real_folder(source))) {
    throw Error("One of \"{}\" and \"{}\" lies within the other", source, target);
  }
}

void move_tree(const std::string& from, const std::string& to) {
  if (os::rename_within_mount(from, to)) return;
  const auto original = os::Place::without_links(with_real_folder(from));
  copy_tree(original, os::Place::without_links(with_real_folder(to)), owner_if_unprivileged());
  os::remove_tree(original);
}

void touch_path(const std::string& path, const Value& accessed, const Value& modified) {
  const os::Place place = followed_place(path);
  if (!place.status()) os::append_in_place(place, "");
  os::set_times(place, nanoseconds_of(accessed), nanoseconds_of(modified));
}

void declare_file_paths(Module& module) {
  const auto simple = [&](std::string_view name, auto body, std::string_view doc, std::string_view example) {
    module.state(name, body, doc)
        .required("name", &PathArgs::name, "The absolute path.")
        .warns_of_unknown()
        .example(example);
  };
  simple("file.absent", &absent, "Remove a file, a link or a whole folder.",
         "/etc/nginx/sites-enabled/default:\n  file.absent");
  simple("file.exists", &exists, "Fail unless a path exists.", "/etc/app/licence:\n  file.exists");
  simple("file.missing", &missing, "Fail if a path exists.", "/etc/nologin:\n  file.missing");
  module.state("file.touch", &touch, "Create an empty file, or set the times of one that exists.")
      .required("name", &TouchArgs::name, "The absolute path.")
      .optional("atime", &TouchArgs::accessed, "The access time, in seconds since 1970.")
      .optional("mtime", &TouchArgs::modified, "The modification time, in seconds since 1970.")
      .optional("makedirs", &TouchArgs::makedirs, "Create missing parent folders.")
      .example("/var/log/app.log:\n  file.touch");

  using A = TransferArgs;
  const auto transfer = [&](std::string_view name, auto body, std::string_view doc, std::string_view example) {
    return module.state(name, body, doc)
        .required("name", &A::name, "The absolute path to make.")
        .required("source", &A::source, "A path on the minion.")
        .optional("force", &A::force, "Replace what is there.")
        .optional("makedirs", &A::makedirs, "Create missing parent folders.")
        .warns_of_unknown()
        .example(example);
  };
  transfer("file.rename", &rename, "Move a file or folder.",
           "/etc/app.conf:\n  file.rename:\n    - source: /etc/app.cfg");
  auto copying = transfer("file.copy", &copy, "Copy one of the minion's own files or folders.",
                          "/etc/app.conf:\n  file.copy:\n    - source: /usr/share/app/app.conf");
  declare_owner_options(copying)
      .optional("preserve", &A::preserve, "Keep the source's owner and mode, whatever else is given.")
      .optional("mode", &A::mode, "The permissions of the copy.")
      .optional("dir_mode", &A::dir_mode, "The permissions of folders that are created.")
      .optional("subdir", &A::subdir, "When `name` is a folder, copy into it.");
}

}  // namespace brine::modules
