#include "os/path.h"

#include "base/text.h"

namespace brine::os {

std::string join_path(std::string_view parent, std::string_view child) {
  if (parent.empty() || is_absolute(child)) return std::string(child);
  std::string path(parent);
  if (!path.ends_with('/')) path += '/';
  return path.append(child);
}

std::string dir_name(std::string_view path) {
  const std::string_view head = path.substr(0, path.rfind('/') + 1);
  const std::string_view trimmed = rstrip(head, "/");
  return std::string(trimmed.empty() ? head : trimmed);
}

std::string base_name(std::string_view path) { return std::string(path.substr(path.rfind('/') + 1)); }

std::string normalize_path(std::string_view path) {
  const bool absolute = is_absolute(path);
  if (absolute && !path.ends_with('/') && !contains(path, "//") && !contains(path, "/.")) return std::string(path);
  Strings kept;
  for (std::string& piece : split(path, "/")) {
    if (piece.empty() || piece == ".") continue;
    if (piece == ".." && !kept.empty() && kept.back() != "..") {
      kept.pop_back();
    } else if (piece != ".." || !absolute) {
      kept.push_back(std::move(piece));
    }
  }
  if (absolute) return "/" + join(kept, "/");
  return kept.empty() ? "." : join(kept, "/");
}

bool is_absolute(std::string_view path) { return path.starts_with('/'); }

bool is_within(std::string_view folder, std::string_view path) {
  const std::string outer = normalize_path(folder);
  const std::string inner = normalize_path(path);
  return inner == outer || inner.starts_with(join_path(outer, ""));
}

}  // namespace brine::os
