#include "base/text.h"
#include "function/registry.h"
#include "modules/file/managed.h"
#include "modules/shared/tree.h"
#include "os/path.h"

namespace brine::modules {
namespace {

struct DirectoryArgs : CleanArgs {
  std::string name;
  Value user;
  Value group;
  Strings recurse;
  std::optional<std::int64_t> max_depth;
  Value mode;
  Value dir_mode;
  Value file_mode;
  bool makedirs = false;
  bool follow_symlinks = false;
  bool force = false;
  std::string backupname;
  bool allow_symlink = true;
  bool children_only = false;
};

void check_arguments(const DirectoryArgs& args) {
  if (args.name.empty()) throw Error("Must provide name to file.directory");
  if (args.max_depth && args.clean) throw Error("Cannot specify both max_depth and clean");
  for (const std::string& option : args.recurse) {
    if (!contains(Strings{"user", "group", "mode", "ignore_files", "ignore_dirs", "silent"}, option)) {
      throw Error(
          "Types for \"recurse\" limited to \"user\", \"group\", \"mode\", \"ignore_files\", \"ignore_dirs\", "
          "\"silent\"");
    }
  }
  if (contains(args.recurse, "ignore_files") && contains(args.recurse, "ignore_dirs")) {
    throw Error("Must not specify \"recurse\" options \"ignore_files\" and \"ignore_dirs\" at the same time.");
  }
  if (contains(args.recurse, "user") && args.user.is_none()) {
    throw Error("user not specified, but configured as a target for recursive ownership management");
  }
  if (contains(args.recurse, "group") && args.group.is_none()) {
    throw Error("group not specified, but configured as a target for recursive ownership management");
  }
}

class DirectoryPlanner {
 public:
  DirectoryPlanner(Context& context, const DirectoryArgs& args)
      : context_(context),
        args_(args),
        path_(absolute_name(args.name)),
        ownership_{args.user, args.group, parse_mode(args.dir_mode.is_none() ? args.mode : args.dir_mode)} {
    while (path_.size() > 1 && path_.ends_with('/')) path_.pop_back();
  }

  Plan plan() {
    const auto status = os::link_status(path_);
    const bool is_link = status && status->is_symlink();
    if (is_link && args_.allow_symlink && os::is_directory(path_)) {
      correct(args_.follow_symlinks ? *os::status(path_) : *status, args_.follow_symlinks);
    } else if (status && status->is_directory()) {
      correct(*status, false);
    } else {
      if (status) clear_the_way(is_link);
      create();
    }
    if (plan_.steps.empty()) return Plan::nothing(fmt::format("The directory {} is in the correct state", path_));
    if (plan_.would.empty()) plan_.would = "The following files will be changed:\n" + listing_;
    if (contains(args_.recurse, "silent")) silence();
    return std::move(plan_);
  }

 private:
  /// Adds a step that changes one path.
  Step& add(const std::string& path, const Dict& changes, std::function<void(Outcome&)> apply) {
    for (const auto& [what, value] : changes) listing_ += fmt::format("{}: {} - {}\n", path, what, value);
    return plan_.steps.emplace_back(Step{.changes = {{path, changes}}, .apply = std::move(apply)});
  }

  void clear_the_way(bool is_link) {
    const std::string kind = is_link ? "Symlink" : "File";
    if (!args_.backupname.empty()) {
      const std::string backup = os::join_path(os::dir_name(path_), args_.backupname);
      if (os::link_status(backup) && !args_.force)
        throw Error("File exists where the backup target {} should go", backup);
      plan_.would = fmt::format("{} would be backed up and replaced with a new directory", path_);
      plan_.steps.push_back({.forecast = Dict{{"backup", fmt::format("{} would be renamed to {}", path_, backup)}},
                             .apply = [path = path_, backup](Outcome&) {
                               os::remove_tree(backup);
                               os::rename_path(path, backup);
                             }});
    } else if (args_.force) {
      plan_.steps.push_back({.changes = {{"forced", kind + " was forcibly replaced"}},
                             .forecast = Dict{{"forced", kind + " would be forcibly replaced"}},
                             .apply = [path = path_](Outcome&) { os::remove_file(path); }});
    } else {
      throw Error("Specified location {} exists and is a {}", path_, to_lower(kind));
    }
  }

  void create() {
    add(path_, {{"directory", "new"}},
        [&context = context_, &args = args_, path = path_, ownership = ownership_](Outcome&) {
          if (!provide_parent(context, path, args.makedirs, ownership))
            throw Error("No directory to create {} in", path);
          os::make_directories(path, ownership.resolve(context));
        });
  }

  void correct(const os::FileStatus& status, bool through_link) {
    if (!args_.children_only) {
      if (Step* step = correct_entry(path_, status, ownership_, through_link)) {
        report_own_changes(*step);
      }
    }
    if (!args_.recurse.empty()) correct_children();
    const std::size_t corrections = plan_.steps.size();
    if (args_.clean) clean();
    if (plan_.steps.empty()) return;
    plan_.did = plan_.steps.size() > corrections
                    ? fmt::format("Files cleaned from directory {}", path_)
                    : fmt::format("Directory {}{} updated", path_, args_.children_only ? "/*" : "");
  }

  /// As in Salt, a real run names the folder's own changes at the top level, and again under its path, where a
  /// recursive change is listed alone.
  void report_own_changes(Step& step) const {
    const Dict all = step.changes.get(path_).as_dict();
    Dict recursive;
    for (const auto& [what, value] : all) {
      if (contains(args_.recurse, what.str())) recursive.set(what, value);
    }
    if (!recursive.empty()) step.changes.set(path_, recursive);
    step.forecast = step.changes;
    step.changes.update(all);
  }

  Step* correct_entry(const std::string& path, const os::FileStatus& status, const Ownership& wanted,
                      bool through_link) {
    const Dict changes = wanted.differences(context_, status);
    if (changes.empty()) return nullptr;
    return &add(path, changes,
                [&context = context_, wanted, target = through_link ? os::real_path(path) : path](Outcome&) {
                  wanted.apply(context, target);
                });
  }

  void correct_children() {
    const auto asked = [&](std::string_view option) { return contains(args_.recurse, option); };
    Ownership folders{asked("user") ? args_.user : Value(), asked("group") ? args_.group : Value()};
    Ownership files = folders;
    if (asked("mode")) {
      folders.mode = ownership_.mode;
      files.mode = parse_mode(args_.file_mode.is_none() ? args_.mode : args_.file_mode);
    }
    walk_tree(path_, [&](const std::string& path, const os::FileStatus& own, int depth) {
      if (args_.max_depth && depth >= *args_.max_depth) return false;
      const bool follow = own.is_symlink() && args_.follow_symlinks && os::exists(path);
      const os::FileStatus status = follow ? *os::status(path) : own;
      if (!asked(status.is_directory() ? "ignore_dirs" : "ignore_files")) {
        correct_entry(path, status, status.is_directory() ? folders : files, follow);
      }
      return true;
    });
  }

  void clean() {
    const std::string folder = os::normalize_path(path_);
    const Strings unwanted = unwanted_paths(folder, required_paths(context_, args_, folder), args_.exclude_patterns);
    if (unwanted.empty()) return;
    for (const std::string& path : unwanted) {
      add(path, {{"removed", "Removed due to clean"}}, [path](Outcome&) { os::remove_tree(path); });
    }
    Step& last = plan_.steps.back();
    last.forecast = last.changes;
    last.changes.set("removed", outermost(unwanted));
  }

  void silence() {
    for (Step& step : plan_.steps) {
      if (!step.forecast) step.forecast = step.changes;
      step.changes = {{"recursion", "Changes silenced"}};
    }
  }

  Context& context_;
  const DirectoryArgs& args_;
  std::string path_;
  Ownership ownership_;
  Plan plan_;
  std::string listing_;
};

Plan directory(Context& context, const DirectoryArgs& args) {
  check_arguments(args);
  return DirectoryPlanner(context, args).plan();
}

}  // namespace

void declare_file_directory(Module& module) {
  using A = DirectoryArgs;
  auto state =
      module.state("file.directory", &directory, "Make a folder, and give it and what it holds an owner and mode.");
  state.required("name", &A::name, "The absolute path.")
      .optional("user", &A::user, "The owner.")
      .optional("group", &A::group, "The group.")
      .optional("recurse", &A::recurse,
                "What to carry down the tree: user, group, mode; ignore_files, ignore_dirs, silent.")
      .optional("max_depth", &A::max_depth, "How many levels `recurse` reaches; 1 is what the folder itself holds.")
      .optional("dir_mode", &A::dir_mode, "The permissions of folders.")
      .optional("file_mode", &A::file_mode, "The permissions of files, with `recurse`.")
      .optional("mode", &A::mode, "Stands for `dir_mode` and `file_mode` where they are left out.")
      .optional("makedirs", &A::makedirs, "Create missing parent folders.")
      .optional("clean", &A::clean, "Remove everything but the files of the required states.")
      .optional("exclude_pat", &A::exclude_patterns, "What `clean` leaves: globs, or regular expressions after E@.")
      .optional("follow_symlinks", &A::follow_symlinks, "Change what links point to, rather than the links.")
      .optional("force", &A::force, "Remove a file that is in the way.")
      .optional("backupname", &A::backupname, "Move a file that is in the way to this name.")
      .optional("allow_symlink", &A::allow_symlink, "Accept a link to a folder.")
      .optional("children_only", &A::children_only, "Leave the folder's own owner and mode.")
      .optional("__low__", &A::low_state, "Given by the state runner.");
  declare_windows_permissions(state).warns_of_unknown().example(
      "/srv/app:\n  file.directory:\n    - user: app\n    - mode: '0750'\n    - makedirs: True");
}

}  // namespace brine::modules
