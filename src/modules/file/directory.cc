#include "base/text.h"
#include "function/registry.h"
#include "modules/file/managed.h"
#include "modules/file/paths.h"
#include "modules/shared/links.h"
#include "modules/shared/tree.h"
#include "modules/undo/hooks.h"
#include "os/path.h"

namespace brine::modules {
namespace {

struct DirectoryArgs : CleanArgs, OwnerArgs {
  std::string name;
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
    if (is_set(option) &&
        !contains(Strings{"user", "group", "mode", "ignore_files", "ignore_dirs", "silent"}, option)) {
      throw Error(
          "Types for \"recurse\" limited to \"user\", \"group\", \"mode\", \"ignore_files\", \"ignore_dirs\", "
          "\"silent\"");
    }
  }
  if (contains(args.recurse, "ignore_files") && contains(args.recurse, "ignore_dirs")) {
    throw Error("Must not specify \"recurse\" options \"ignore_files\" and \"ignore_dirs\" at the same time.");
  }
}

Strings warnings_about(const DirectoryArgs& args) {
  Strings warnings;
  for (const auto& [kind, account] : Dict{{"user", args.wanted_user()}, {"group", args.group}}) {
    if (!contains(args.recurse, kind.str()) || !account.is_none()) continue;
    warnings.push_back(
        fmt::format("{} not specified, but configured as a target for recursive ownership management", kind));
  }
  return warnings;
}

class DirectoryPlanner {
 public:
  DirectoryPlanner(Context& context, const DirectoryArgs& args)
      : context_(context),
        args_(args),
        path_(absolute_name(args.name)),
        ownership_{args.wanted_user(), args.group, parse_mode(args.dir_mode.is_none() ? args.mode : args.dir_mode)} {
    while (path_.size() > 1 && path_.ends_with('/')) path_.pop_back();
  }

  Plan plan() {
    plan_.warnings = warnings_about(args_);
    const auto status = os::link_status(path_);
    const bool is_link = status && status->is_symlink();
    if (is_link && args_.allow_symlink && os::is_directory(path_)) {
      correct(args_.follow_symlinks ? follow_link(path_) : with_real_folder(path_));
    } else if (status && status->is_directory()) {
      correct(with_real_folder(path_));
    } else {
      if (status) clear_the_way(is_link);
      create();
    }
    if (plan_.steps.empty()) plan_.would = plan_.did = fmt::format("The directory {} is in the correct state", path_);
    if (plan_.would.empty()) plan_.would = "The following files will be changed:\n" + listing_;
    if (contains(args_.recurse, "silent")) silence();
    if (corrected_.size() + cleaned_.size() > 1) announce_changes();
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
      refuse_overlap(path_, backup);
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

  /// `own_path` is what gets the owner and mode: the folder, or a link to it.
  void correct(const std::string& own_path) {
    if (!args_.children_only) {
      if (Step* step = correct_entry(path_, own_path, os::link_status(own_path).value(), ownership_)) {
        report_own_changes(*step);
      }
    }
    if (!args_.recurse.empty() && is_set(args_.recurse.front())) correct_children(Tree(path_));
    const std::size_t corrections = plan_.steps.size();
    if (args_.clean) clean(Tree(os::normalize_path(path_), follow_link(path_)));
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

  Step* correct_entry(const std::string& path, std::string real_path, const os::FileStatus& status,
                      const Ownership& wanted) {
    const Dict changes = wanted.differences(context_, status);
    if (changes.empty()) return nullptr;
    corrected_.push_back(real_path);
    return &add(path, changes, [&context = context_, wanted, real_path = std::move(real_path)](Outcome&) {
      wanted.apply(context, os::Place::without_links(real_path));
    });
  }

  /// A link that may not be followed stands for itself, so that one user's link does not hold up a whole tree.
  std::string target_of(const std::string& link) {
    try {
      return follow_link(link);
    } catch (const Error& error) {
      plan_.warnings.push_back(error.message());
      return link;
    }
  }

  void correct_children(const Tree& tree) {
    const auto asked = [&](std::string_view option) { return contains(args_.recurse, option); };
    Ownership folders{asked("user") ? ownership_.user : Value(), asked("group") ? args_.group : Value()};
    Ownership files = folders;
    if (asked("mode")) {
      folders.mode = ownership_.mode;
      files.mode = args_.file_mode.is_none() ? folders.mode : parse_mode(args_.file_mode);
    }
    tree.walk([&](const std::string& path, const os::FileStatus& own, int depth) {
      if (args_.max_depth && depth >= *args_.max_depth) return false;
      std::string real_path = os::join_path(tree.real_root(), tree.relative(path));
      const bool follow = own.is_symlink() && args_.follow_symlinks && os::exists(real_path);
      if (follow) real_path = target_of(real_path);
      const os::FileStatus status = follow ? os::link_status(real_path).value_or(own) : own;
      if (!asked(status.is_directory() ? "ignore_dirs" : "ignore_files")) {
        correct_entry(path, std::move(real_path), status, status.is_directory() ? folders : files);
      }
      return true;
    });
  }

  void clean(const Tree& tree) {
    const Strings unwanted = unwanted_paths(context_, args_, tree, {});
    if (unwanted.empty()) return;
    const Strings outer = outermost(unwanted);
    auto next_outer = outer.begin();
    for (const std::string& path : unwanted) {
      Step& step = add(path, {{"removed", "Removed due to clean"}}, nullptr);
      if (next_outer == outer.end() || path != *next_outer) continue;
      step.apply = [tree, path](Outcome&) { os::remove_tree(tree.place_of(path)); };
      cleaned_.push_back(os::join_path(tree.real_root(), tree.relative(path)));
      ++next_outer;
    }
    Step& last = plan_.steps.back();
    last.forecast = last.changes;
    last.changes.set("removed", outer);
  }

  void announce_changes() {
    Step& first = plan_.steps.front();
    first.apply = [apply = std::move(first.apply), corrected = std::move(corrected_),
                   cleaned = std::move(cleaned_)](Outcome& outcome) {
      undo::expect_changes(os::Change::attributes, corrected);
      undo::expect_changes(os::Change::remove_tree, cleaned);
      if (apply) apply(outcome);
    };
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
  // Real paths.
  Strings corrected_;
  Strings cleaned_;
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
  state.required("name", &A::name, "The absolute path.");
  declare_owner_options(state)
      .optional("recurse", &A::recurse,
                "What to carry down the tree: user, group, mode; ignore_files, ignore_dirs, silent.")
      .optional("max_depth", &A::max_depth, "How many levels `recurse` reaches; 1 is what the folder itself holds.")
      .optional("dir_mode", &A::dir_mode, "The permissions of folders.")
      .optional("file_mode", &A::file_mode, "The permissions of files, with `recurse`; by default those of folders.")
      .optional("mode", &A::mode, "Another name for `dir_mode`.")
      .optional("makedirs", &A::makedirs, "Create missing parent folders.")
      .optional("clean", &A::clean, "Remove everything but the files of the required states.")
      .optional("exclude_pat", &A::exclude_patterns,
                "What `clean` leaves, with all that it holds: globs, or regular expressions after E@.")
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
