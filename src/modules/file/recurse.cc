#include <algorithm>
#include <map>
#include <memory>

#include "base/data.h"
#include "base/text.h"
#include "function/registry.h"
#include "function/sources.h"
#include "modules/file/managed.h"
#include "modules/shared/links.h"
#include "modules/shared/tree.h"
#include "os/accounts.h"
#include "os/path.h"

namespace brine::modules {
namespace {

struct RecurseArgs : ManagedArgs, CleanArgs {
  Value file_mode;
  bool include_empty = false;
  Strings include_patterns;
  std::optional<std::int64_t> max_depth;
  bool keep_symlinks = false;
  bool force_symlinks = false;
  bool merge = false;
  std::optional<bool> follows_links;
};

/// A folder of the file server, with the files under it by relative path.
struct SourceTree {
  std::string saltenv;
  std::string prefix;  // empty, or ends with a slash
  Strings files;
};

Strings relative_to(const std::string& prefix, const Strings& paths) {
  Strings relative;
  for (const std::string& path : paths) {
    if (path.size() > prefix.size() && path.starts_with(prefix)) relative.push_back(path.substr(prefix.size()));
  }
  return relative;
}

/// The first source that exists or, with `merge`, all that do.
std::vector<SourceTree> find_trees(Context& context, const RecurseArgs& args) {
  std::vector<SourceTree> trees;
  for (const std::string& source : to_strings(args.source)) {
    const auto url = SaltUrl::parse(source, context.saltenv());
    if (!url) throw Error("Invalid source '{}' (must be a salt:// URI)", source);
    const std::string folder(strip(url->path, "/"));
    SourceTree tree{url->saltenv, folder.empty() ? "" : folder + "/", {}};
    tree.files = relative_to(tree.prefix, context.files().list_files(tree.saltenv, tree.prefix));
    if (tree.files.empty() && !contains(context.files().list_directories(tree.saltenv, folder), folder)) continue;
    trees.push_back(std::move(tree));
    if (!args.merge) break;
  }
  if (trees.empty()) throw Error("Recurse failed: none of the specified sources were found");
  return trees;
}

void back_up_tree(const Context& context, const os::Place& place) {
  back_up_on_minion(context, place);
  if (!place.status().value_or(os::FileStatus{}).is_directory()) return;
  place.for_each_child([&](const os::Place& child) { back_up_tree(context, child); });
}

class TreePlanner {
 public:
  TreePlanner(Context& context, const RecurseArgs& args)
      : context_(context),
        args_(args),
        root_(os::normalize_path(absolute_name(args.name))),
        tree_(root_),
        folder_ownership_{args.wanted_user(), args.group, parse_mode(args.dir_mode)} {}

  Plan plan() {
    if (os::exists(root_) && !os::is_directory(root_)) throw Error("The path {} exists and is not a directory", root_);
    const std::vector<SourceTree> trees = find_trees(context_, args_);
    add_folder(root_);
    for (const SourceTree& tree : trees) add_tree(tree);
    if (args_.clean) add_cleaning();
    if (plan_.steps.empty()) return Plan::nothing(fmt::format("The directory {} is in the correct state", root_));
    plan_.would = strip(plan_.would);
    plan_.did = fmt::format("Recursively updated {}", root_);
    plan_.skips_requisites = plan_.steps.size() == quiet_steps_;
    return std::move(plan_);
  }

 private:
  bool is_wanted(const std::string& relative) const {
    if (args_.max_depth && std::count(relative.begin(), relative.end(), '/') > *args_.max_depth) return false;
    return (args_.include_patterns.empty() || matches_any(args_.include_patterns, relative)) &&
           !matches_any(args_.exclude_patterns, relative);
  }

  /// Nothing when an earlier source has given this path, or made a file or link of a folder above it. The file server
  /// is not trusted to stay within the folder.
  std::optional<std::string> claim(const std::string& relative) {
    std::string path = os::normalize_path(root_ + "/" + relative);
    if (!os::is_within(root_, path)) throw Error("The source lists '{}', which lies outside {}", relative, root_);
    if (!is_wanted(relative) || is_hidden(path) || managed_.contains(path)) return std::nullopt;
    add_folder(os::dir_name(path));
    return path;
  }

  bool is_hidden(std::string path) const {
    while (!managed_.contains(path)) path = os::dir_name(path);
    return !real_folders_.contains(path);
  }

  /// Whoever is given the tree could move the minion's own links about in it.
  Tree::Exits exits() const {
    if (args_.follows_links == true) return Tree::Exits::all;
    const Value& user = args_.wanted_user();
    return user.is_none() || uid_of(context_, user) == os::current_uid() ? Tree::Exits::own : Tree::Exits::none;
  }

  /// Where `path` itself lies, even if it is a link.
  std::string real_entry(const std::string& path) const {
    return os::join_path(real_folders_.at(os::dir_name(path)), os::base_name(path));
  }

  std::string real_target(const std::string& path) {
    const auto target = tree_.resolve(real_folders_.at(os::dir_name(path)), os::base_name(path), exits());
    if (!target) {
      throw Error("The link {} leads out of {}. Remove it, or set follow_symlinks to True to write through it", path,
                  root_);
    }
    // `clean` must not remove what is written through a link.
    if (*target != tree_.real_root() && os::is_within(tree_.real_root(), *target)) {
      reached_.insert(os::normalize_path(root_ + "/" + target->substr(tree_.real_root().size())));
    }
    return *target;
  }

  void add_tree(const SourceTree& tree) {
    if (args_.keep_symlinks) {
      for (const auto& [link, target] : context_.files().list_symlinks(tree.saltenv, tree.prefix)) {
        if (!link.str().starts_with(tree.prefix)) continue;
        if (const auto path = claim(link.str().substr(tree.prefix.size()))) add_link(*path, target.str());
      }
    }
    Strings expected;
    for (const std::string& relative : tree.files) {
      if (is_wanted(relative)) expected.push_back(tree.prefix + relative);
    }
    context_.files().expect(tree.saltenv, expected);
    for (const std::string& relative : tree.files) {
      if (const auto path = claim(relative)) add_file(*path, tree, relative);
    }
    if (!args_.include_empty) return;
    for (const std::string& relative :
         relative_to(tree.prefix, context_.files().list_empty_directories(tree.saltenv, tree.prefix))) {
      if (const auto path = claim(relative)) add_folder(*path);
    }
  }

  /// Reports what `part` does under its path. `owner` holds whatever the part refers to.
  void add(const std::string& path, Plan part, std::shared_ptr<void> owner = nullptr) {
    if (part.steps.empty()) return;
    plan_.would += fmt::format("\n\n#### {} ####\n{}", path, part.would);
    if (part.skips_requisites) ++quiet_steps_;
    Dict forecast{{path, describe(part).changes}};
    plan_.steps.push_back({.forecast = std::move(forecast),
                           .apply = [path, part = std::move(part), owner = std::move(owner)](Outcome& outcome) {
                             const Outcome own = perform(part);
                             if (!own.changes.empty()) outcome.changes.set(path, own.changes);
                             if (own.result == false) outcome.fail(fmt::format("{}: {}", path, own.comment));
                           }});
  }

  /// Whatever files it holds are backed up first, if the state asks for backups.
  std::function<void(Outcome&)> removal_of(Strings real_paths) const {
    return [&context = context_, &args = args_, real_paths = std::move(real_paths)](Outcome&) {
      for (const std::string& path : real_paths) {
        const auto place = os::Place::without_links(path);
        if (keeps_backups(context, args)) back_up_tree(context, place);
        os::remove_tree(place);
      }
    };
  }

  void refuse_excluded_under(const std::string& folder) const {
    Tree(folder, real_entry(folder)).walk([&](const std::string& path, const os::FileStatus&, int) {
      if (!matches_any(args_.exclude_patterns, tree_.relative(path))) return true;
      throw Error("The folder {} is in the way, and holds {}, which exclude_pat spares", folder, path);
    });
  }

  /// With `clean`, what is of the wrong kind makes way.
  void clear_the_way(const std::string& path, const char* with) {
    if (!args_.clean) throw Error("The path {} exists and is not a {}; set clean to replace it", path, with);
    if (os::link_status(real_entry(path)).value().is_directory()) refuse_excluded_under(path);
    add(path, Plan::of(fmt::format("Replacing {} with a {}", path, with), "",
                       {.changes = {{"diff", fmt::format("Replaced with a new {}", with)}},
                        .apply = removal_of({real_entry(path)})}));
  }

  void add_folder(const std::string& path) {
    if (!managed_.insert(path).second) return;
    if (path != root_) add_folder(os::dir_name(path));
    std::string real_path = path == root_ ? tree_.real_root() : real_entry(path);
    const bool exists = os::is_directory(real_path);
    if (path != root_ && exists) real_path = real_target(path);
    if (path != root_ && !exists && os::link_status(real_path)) clear_the_way(path, "directory");
    real_folders_[path] = real_path;
    if (!os::is_within(tree_.real_root(), real_path) && exists)
      return;  // a folder outside the tree keeps its owner and mode
    const Dict changes = exists ? folder_ownership_.differences(context_, os::link_status(real_path).value())
                                : Dict{{"directory", "new"}};
    if (changes.empty()) return;
    Step step{.forecast = Dict{{path, changes}},
              .apply = [&context = context_, real_path, ownership = folder_ownership_](Outcome&) {
                ownership.apply(context, os::make_directories_without_links(real_path, ownership.resolve(context)));
              }};
    if (exists || path != root_) step.changes = *step.forecast;
    if (exists) step.changes.update(changes);
    std::string would = "The following files will be changed:\n";
    for (const auto& [what, value] : changes) would += fmt::format("{}: {} - {}\n", path, what, value);
    add(path, Plan::of(would, "", std::move(step)));
  }

  void add_file(const std::string& path, const SourceTree& tree, const std::string& relative) {
    managed_.insert(path);
    const auto file = std::make_shared<ManagedArgs>(args_);
    file->name = path;
    file->mode = args_.file_mode;
    file->source =
        "salt://" + tree.prefix + relative + (tree.saltenv == context_.saltenv() ? "" : "?saltenv=" + tree.saltenv);
    file->follow_symlinks = args_.follows_links.value_or(true);
    const bool is_folder = os::is_directory(real_entry(path));
    file->real_name = file->follow_symlinks && !is_folder ? real_target(path) : real_entry(path);
    if (!is_folder) return add(path, plan_managed(context_, *file), file);
    if (!args_.replace) throw Error("The path {} exists and is not a file, and replace is False", path);
    clear_the_way(path, "file");
    // It can be planned only once the folder is gone.
    plan_.steps.push_back({.apply = [&context = context_, file](Outcome& outcome) {
      if (const Outcome own = perform(plan_managed(context, *file)); own.result == false) outcome.fail(own.comment);
    }});
  }

  void add_link(const std::string& path, const std::string& target) {
    managed_.insert(path);
    const std::string entry = real_entry(path);
    const auto status = os::link_status(entry);
    if (status && status->is_symlink() && os::read_link(entry) == target) return;
    if (status && !status->is_symlink() && !args_.force_symlinks)
      throw Error("File exists where the symlink {} should be", path);
    if (status && status->is_directory()) refuse_excluded_under(path);
    add(path, Plan::of(fmt::format("Symlink {} to {} is set for creation", path, target), "",
                       {.changes = {{"new", path}},
                        .apply = [&context = context_, entry, target, ownership = folder_ownership_,
                                  remove = removal_of({entry})](Outcome& outcome) {
                          const os::Attributes attributes = ownership.resolve(context);
                          remove(outcome);
                          const auto place = os::Place::without_links(entry);
                          os::make_symlink(target, place);
                          os::set_attributes(place, attributes);
                        }}));
  }

  void add_cleaning() {
    reached_.insert(managed_.begin(), managed_.end());
    Strings unwanted = outermost(unwanted_paths(context_, args_, tree_, reached_));
    // What lies in a folder that makes way for a file or a link goes with it.
    std::erase_if(unwanted, [&](const std::string& path) { return is_hidden(path); });
    if (unwanted.empty()) return;
    Strings real_paths;
    for (const std::string& path : unwanted)
      real_paths.push_back(os::join_path(tree_.real_root(), tree_.relative(path)));
    plan_.would += fmt::format("\n#### {} ####\nFiles would be removed", root_);
    plan_.steps.push_back({.changes = {{"removed", unwanted}}, .apply = removal_of(std::move(real_paths))});
  }

  Context& context_;
  const RecurseArgs& args_;
  std::string root_;
  Tree tree_;
  Ownership folder_ownership_;
  std::set<std::string> managed_;
  std::map<std::string, std::string> real_folders_;  // of the managed paths that are folders
  std::set<std::string> reached_;                    // through links
  std::size_t quiet_steps_ = 0;
  Plan plan_;
};

Plan recurse(Context& context, const RecurseArgs& args) {
  if (!args.mode.is_none())
    throw Error("'mode' is not allowed in 'file.recurse'. Please use 'file_mode' and 'dir_mode'.");
  Plan plan = TreePlanner(context, args).plan();
  warn_of_unread_variables(context, args, "file.recurse", plan);
  return plan;
}

}  // namespace

void declare_file_recurse(Module& module) {
  using A = RecurseArgs;
  auto state = module.state("file.recurse", &recurse, "Copy a folder from the file server.");
  state.required("name", &A::name, "The absolute path of the folder.")
      .required("source", &A::source, "A salt:// folder, or a list of which the first that exists wins.")
      .optional("clean", &A::clean, "Remove what neither the source nor a required state has.")
      .optional("dir_mode", &A::dir_mode, "The permissions of folders.")
      .optional("file_mode", &A::file_mode, "The permissions of files, or `keep`.")
      .optional("mode", &A::mode, "Refused: give `file_mode` and `dir_mode`.")
      .optional("replace", &A::replace, "Change the content of files that exist.")
      .optional("include_empty", &A::include_empty, "Create empty folders too.")
      .optional("include_pat", &A::include_patterns, "Copy only these: globs, or regular expressions after E@.")
      .optional("exclude_pat", &A::exclude_patterns, "Neither copy nor clean these.")
      .optional("maxdepth", &A::max_depth, "How many levels of subfolders to copy.")
      .optional("keep_symlinks", &A::keep_symlinks, "Copy links as links.")
      .optional("force_symlinks", &A::force_symlinks, "Remove what is in the way of such a link.")
      .optional("merge", &A::merge, "Combine all sources; the first that has a file wins.")
      .optional("__low__", &A::low_state, "Given by the state runner.")
      .optional(
          "follow_symlinks", &A::follows_links,
          "True writes through every link in the destination, and False replaces links to files. By default a link "
          "that leads out of the folder is followed only if nobody but root can have put it there.")
      .optional("new_file_diff", &A::new_file_diff, "Report diffs for new files too.")
      .optional("keep_source", &A::keep_source, "Keep the sources in the minion's cache.")
      .optional("selinux", &A::selinux, label_doc)
      .inert({"sym_mode", "makedirs"}, "Links have no mode, and parents are always made.");
  declare_ignore_options(declare_writing_options(declare_owner_options(state)));
  declare_windows_permissions(declare_template_options(state))
      .keywords("kwargs", &A::other_variables, "More variables for the templates.")
      .example("/var/www/site:\n  file.recurse:\n    - source: salt://site/files\n    - clean: True");
}

}  // namespace brine::modules
