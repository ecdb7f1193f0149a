#include "modules/file/paths.h"

#include "base/text.h"
#include "function/registry.h"
#include "modules/file/content.h"
#include "modules/shared/tree.h"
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

struct TransferArgs : PathArgs {
  std::string source;
  bool force = false;
  bool makedirs = false;
  bool preserve = false;
  Value user;
  Value group;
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

void refuse_overlap(const std::string& source, const std::string& target) {
  const auto place_of = [](const std::string& path) {
    const std::string normal = os::normalize_path(path);
    return os::join_path(os::real_path(os::dir_name(normal)), os::base_name(normal));
  };
  if (os::is_within(place_of(source), place_of(target)) || os::is_within(place_of(target), place_of(source))) {
    throw Error("One of \"{}\" and \"{}\" lies within the other", source, target);
  }
}

void copy_into_place(Context& context, const TransferArgs& args, const std::string& source, const std::string& path,
                     const Ownership& ownership) {
  require_parent(context, path, args.makedirs, {ownership.user, ownership.group, parse_mode(args.dir_mode)});
  const os::Attributes attributes = ownership.resolve(context);
  const auto in_the_way = os::link_status(path);
  const bool is_folder = os::is_directory(source);
  if (in_the_way && (is_folder || in_the_way->is_directory())) os::remove_tree(path);
  if (!is_folder) return os::copy_file(source, path, attributes);
  copy_tree(os::real_path(source), path, args.preserve);
  os::set_attributes(path, attributes);
  walk_tree(path, [&](const std::string& inner, const os::FileStatus&, int) {
    if (!args.preserve) os::set_attributes(inner, {.uid = attributes.uid, .gid = attributes.gid});
    return true;
  });
}

Plan copy(Context& context, const TransferArgs& args) {
  std::string path = absolute_name(args.name);
  const std::string source = expand_home(args.source);
  const auto original = os::status(source);
  if (!original) throw Error("Source file \"{}\" is not present", source);
  if (args.subdir && os::is_directory(path)) path = os::join_path(path, os::base_name(source));
  if (os::link_status(path) && !args.force) return not_overwritten(path);
  refuse_overlap(source, path);

  Ownership ownership{user_name_of(original->uid), group_name_of(original->gid), original->mode};
  if (!args.preserve) {
    ownership = {args.user.is_none() ? user_name_of(os::current_uid()) : args.user, args.group,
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
      {.changes = changes, .forecast = Dict{}, .apply = [&context, &args, source, path, ownership](Outcome&) {
         copy_into_place(context, args, source, path, ownership);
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

void copy_tree(const std::string& from, const std::string& to, bool keep_owners) {
  const auto status = os::link_status(from);
  if (!status) throw Error("No such file or directory '{}'", from);
  os::Attributes attributes{.mode = status->mode};
  if (keep_owners) attributes = {status->mode, status->uid, status->gid};
  if (status->is_symlink()) {
    os::make_symlink(os::read_link(from), to);
    os::set_attributes(to, attributes);
    return;
  }
  if (status->is_file()) {
    os::copy_file(from, to, attributes);
  } else if (status->is_directory()) {
    const Strings names = os::list_directory(from);
    os::make_directories(to, {.mode = 0700});
    for (const std::string& name : names) copy_tree(os::join_path(from, name), os::join_path(to, name), keep_owners);
    os::set_attributes(to, attributes);
  } else {
    throw Error("Cannot copy {}: it is a device, a pipe or a socket", from);
  }
  os::set_times(to, status->accessed_ns, status->modified_ns);
}

void move_tree(const std::string& from, const std::string& to) {
  const auto original = os::link_status(from);
  const auto destination = os::status(os::dir_name(to));
  if (!original || !destination || original->device == destination->device) return os::rename_path(from, to);
  copy_tree(from, to, os::current_uid() == 0);
  os::remove_tree(from);
}

void touch_path(const std::string& path, const Value& accessed, const Value& modified) {
  if (!os::exists(path)) os::write_file(os::real_path(path), "");
  os::set_times(path, nanoseconds_of(accessed), nanoseconds_of(modified));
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
  transfer("file.copy", &copy, "Copy one of the minion's own files or folders.",
           "/etc/app.conf:\n  file.copy:\n    - source: /usr/share/app/app.conf")
      .optional("preserve", &A::preserve, "Keep the source's owner and mode, whatever else is given.")
      .optional("user", &A::user, "The owner of the copy.")
      .optional("group", &A::group, "The group of the copy.")
      .optional("mode", &A::mode, "The permissions of the copy.")
      .optional("dir_mode", &A::dir_mode, "The permissions of folders that are created.")
      .optional("subdir", &A::subdir, "When `name` is a folder, copy into it.");
}

}  // namespace brine::modules
