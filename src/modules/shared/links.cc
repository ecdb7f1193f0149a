#include "modules/shared/links.h"

#include "base/error.h"
#include "base/text.h"
#include "modules/shared/ownership.h"
#include "os/accounts.h"
#include "os/path.h"

namespace brine::modules {
namespace {

constexpr int max_link_depth = 40;

/// Of the file or, when it does not exist, of the nearest folder above it.
unsigned owner_of(const std::string& path) {
  const auto status = os::link_status(path);
  return status ? status->uid : owner_of(os::dir_name(path));
}

std::string follow(const std::string& path, int depth) {
  std::string entry = with_real_folder(path);
  const auto link = os::link_status(entry);
  if (!link || !link->is_symlink()) return entry;
  if (depth == max_link_depth) throw Error("Cannot follow {}: Too many levels of symbolic links", path);
  std::string target = follow(os::join_path(os::dir_name(entry), os::read_link(entry)), depth + 1);
  if (link->uid == 0 || link->uid == os::current_uid() || link->uid == owner_of(target)) return target;
  throw Error("Refusing to follow the link {}: it belongs to {}, and {} does not. Name that path instead", entry,
              user_name_of(link->uid), target);
}

}  // namespace

std::string follow_link(const std::string& path) { return follow(path, 0); }

os::Place followed_place(const std::string& path) { return os::Place::without_links(follow_link(path)); }

std::string with_real_folder(const std::string& path) {
  const std::string entry(rstrip(path, "/"));
  if (entry.empty()) return path;
  return os::normalize_path(os::join_path(os::real_path(os::dir_name(entry)), os::base_name(entry)));
}

}  // namespace brine::modules
