#include "modules/shared/tree.h"

#include <sys/stat.h>

#include <utility>

#include "base/regex.h"
#include "base/text.h"
#include "modules/shared/links.h"
#include "os/accounts.h"
#include "os/path.h"
#include "state/call.h"

namespace brine::modules {
namespace {

bool is_required(const Value& state, const Value& requisite) {
  if (!requisite.is_dict()) return state["__id__"] == requisite;
  for (const auto& [kind, target] : requisite.as_dict()) {
    if (kind != Value("file") && kind != Value("id")) continue;
    if (glob_match(target.str(), state["name"].str()) || glob_match(target.str(), state["__id__"].str())) return true;
  }
  return false;
}

std::set<std::string> required_paths(Context& context, const CleanArgs& args) {
  std::set<std::string> paths;
  const Value& requisites = args.low_state.get("require");
  if (!requisites.is_sequence()) return paths;
  for (const Value& state : context.cache<state::CurrentRun>().low_states().as_list()) {
    for (const Value& requisite : requisites.as_list()) {
      if (is_required(state, requisite)) paths.insert(os::normalize_path(state["name"].str()));
    }
  }
  return paths;
}

bool is_own(const std::string& real_folder, const os::FileStatus& link) {
  const os::FileStatus folder = os::link_status(real_folder).value();
  return link.uid == os::current_uid() && folder.uid == link.uid && (folder.mode & (S_IWGRP | S_IWOTH)) == 0;
}

}  // namespace

Tree::Tree(std::string root) : root_(std::move(root)), real_root_(follow_link(root_)) {}
Tree::Tree(std::string root, std::string real_root) : root_(std::move(root)), real_root_(std::move(real_root)) {}

std::string Tree::relative(const std::string& path) const {
  return std::string(lstrip(path.substr(root_.size()), "/"));
}

os::Place Tree::place_of(const std::string& path) const {
  return os::Place::without_links(path == root_ ? real_root_ : os::join_path(real_root_, relative(path)));
}

std::optional<std::string> Tree::resolve(const std::string& real_folder, const std::string& name, Exits exits) const {
  std::string path = os::join_path(real_folder, name);
  const auto status = os::link_status(path);
  if (!status || !status->is_symlink()) return path;
  if (std::string target = os::real_path(path); os::is_within(real_root_, target)) return target;
  if (exits == Exits::all || (exits == Exits::own && is_own(real_folder, *status))) return follow_link(path);
  return std::nullopt;
}

std::optional<std::string> Tree::resolve(const std::string& relative, Exits exits) const {
  std::optional<std::string> path = real_root_;
  for (const std::string& name : split(relative, "/")) {
    if (name == "..") return std::nullopt;
    if (path && !name.empty() && name != ".") path = resolve(*path, name, exits);
  }
  return path;
}

void Tree::walk(const std::function<bool(const std::string&, const os::FileStatus&, int)>& visit) const {
  if (!os::is_directory(real_root_)) return;
  const std::size_t prefix_length = os::join_path(real_root_, "").size();
  os::walk(place_of(root_), [&](const os::Place& place, const os::FileStatus& status, int depth) {
    return visit(os::join_path(root_, place.path().substr(prefix_length)), status, depth);
  });
}

bool matches_any(const Strings& patterns, const std::string& path) {
  for (const std::string& pattern : patterns) {
    if (pattern.starts_with("E@") ? Regex(pattern.substr(2)).search(path).has_value() : glob_match(pattern, path))
      return true;
  }
  return false;
}

Strings unwanted_paths(Context& context, const CleanArgs& args, const Tree& tree, const std::set<std::string>& kept) {
  const std::set<std::string> required = required_paths(context, args);
  std::set<std::string> staying;
  Strings present;
  const auto keep = [&](std::string path) {
    while (path.size() > tree.root().size() && staying.insert(path).second) path = os::dir_name(path);
  };
  for (const std::string& path : kept) keep(path);
  for (const std::string& path : required) keep(path);
  tree.walk([&](const std::string& path, const os::FileStatus&, int) {
    const bool is_spared = required.contains(path) || matches_any(args.exclude_patterns, tree.relative(path));
    is_spared ? keep(path) : present.push_back(path);
    return !is_spared;
  });
  std::erase_if(present, [&](const std::string& path) { return staying.contains(path); });
  return present;
}

Strings outermost(const Strings& paths) {
  Strings outer;
  for (const std::string& path : paths) {
    if (outer.empty() || !path.starts_with(outer.back() + "/")) outer.push_back(path);
  }
  return outer;
}

}  // namespace brine::modules
