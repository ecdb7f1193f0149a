#include "modules/shared/tree.h"

#include "base/regex.h"
#include "base/text.h"
#include "os/path.h"
#include "state/call.h"

namespace brine::modules {
namespace {

using Visitor = std::function<bool(const std::string&, const os::FileStatus&, int)>;

void walk(const std::string& folder, const Visitor& visit, int depth) {
  for (const std::string& name : os::list_directory(folder)) {
    const std::string path = os::join_path(folder, name);
    const auto status = os::link_status(path);
    if (status && visit(path, *status, depth) && status->is_directory()) walk(path, visit, depth + 1);
  }
}

bool is_required(const Value& state, const Value& requisite) {
  if (!requisite.is_dict()) return state["__id__"] == requisite;
  for (const auto& [kind, target] : requisite.as_dict()) {
    if (kind != Value("file") && kind != Value("id")) continue;
    if (glob_match(target.str(), state["name"].str()) || glob_match(target.str(), state["__id__"].str())) return true;
  }
  return false;
}

}  // namespace

void walk_tree(const std::string& folder, const Visitor& visit) { walk(folder, visit, 0); }

bool matches_any(const Strings& patterns, const std::string& path) {
  for (const std::string& pattern : patterns) {
    if (pattern.starts_with("E@") ? Regex(pattern.substr(2)).search(path).has_value() : glob_match(pattern, path))
      return true;
  }
  return false;
}

std::set<std::string> required_paths(Context& context, const CleanArgs& args, const std::string& folder) {
  std::set<std::string> paths;
  const Value& requisites = args.low_state.get("require");
  if (!requisites.is_sequence()) return paths;
  for (const Value& state : context.cache<state::CurrentRun>().low_states().as_list()) {
    for (const Value& requisite : requisites.as_list()) {
      if (!is_required(state, requisite)) continue;
      const std::string path = os::normalize_path(state["name"].str());
      if (path == folder || !os::is_within(folder, path)) continue;
      paths.insert(path);
      walk_tree(path, [&](const std::string& inner, const os::FileStatus&, int) {
        paths.insert(inner);
        return true;
      });
    }
  }
  return paths;
}

Strings unwanted_paths(const std::string& folder, const std::set<std::string>& kept, const Strings& exclude_patterns) {
  std::set<std::string> staying;
  Strings present;
  const std::size_t prefix_length = os::join_path(folder, "").size();
  const auto keep = [&](std::string path) {
    while (path.size() >= prefix_length && staying.insert(path).second) path = os::dir_name(path);
  };
  for (const std::string& path : kept) keep(path);
  walk_tree(folder, [&](const std::string& path, const os::FileStatus&, int) {
    present.push_back(path);
    if (matches_any(exclude_patterns, path.substr(prefix_length))) keep(path);
    return true;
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
