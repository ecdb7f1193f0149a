// The `inotify` beacon.

#include <sys/inotify.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <map>

#include "base/data.h"
#include "base/log.h"
#include "base/regex.h"
#include "base/text.h"
#include "modules/beacons/built_in.h"
#include "os/descriptor.h"
#include "os/files.h"
#include "os/path.h"

namespace brine::beacons {
namespace {

constexpr std::pair<std::string_view, std::uint32_t> mask_names[] = {{"access", IN_ACCESS},
                                                                     {"attrib", IN_ATTRIB},
                                                                     {"close_nowrite", IN_CLOSE_NOWRITE},
                                                                     {"close_write", IN_CLOSE_WRITE},
                                                                     {"create", IN_CREATE},
                                                                     {"delete", IN_DELETE},
                                                                     {"delete_self", IN_DELETE_SELF},
                                                                     {"excl_unlink", IN_EXCL_UNLINK},
                                                                     {"ignored", IN_IGNORED},
                                                                     {"modify", IN_MODIFY},
                                                                     {"moved_from", IN_MOVED_FROM},
                                                                     {"moved_to", IN_MOVED_TO},
                                                                     {"move_self", IN_MOVE_SELF},
                                                                     {"oneshot", IN_ONESHOT},
                                                                     {"onlydir", IN_ONLYDIR},
                                                                     {"open", IN_OPEN},
                                                                     {"unmount", IN_UNMOUNT}};

/// They are reported whatever the mask is. IN_IGNORED is how the replacement of a watched file shows.
constexpr std::uint32_t always_reported = IN_IGNORED | IN_UNMOUNT;
constexpr std::uint32_t arrivals = IN_CREATE | IN_MOVED_TO;

std::string change_name(std::uint32_t mask) {
  Strings names;
  for (const auto& [name, bit] : mask_names) {
    if ((mask & bit) != 0) names.push_back("IN_" + to_upper(name));
  }
  if ((mask & IN_ISDIR) != 0) names.emplace_back("IN_ISDIR");
  return join(names, "|");
}

/// One entry of `files`.
struct Root {
  Root(const std::string& written, const Value& options)
      : path(os::normalize_path(written)),
        recurses(options["recurse"].truthy()),
        adds_new(options["auto_add"].truthy()) {
    if (!os::is_absolute(path)) throw Error("'{}' is not an absolute path", written);
    warn_of_unknown(options, "mask recurse auto_add exclude", written);
    if (options["mask"].truthy()) mask = 0;
    for (const std::string& name : to_strings(options["mask"])) {
      const auto* known = std::ranges::find_if(mask_names, [&](const auto& each) { return each.first == name; });
      if (known == std::end(mask_names)) throw Error("Configuration for inotify beacon invalid mask option {}.", name);
      mask |= known->second;
    }
    for (const Value& item : to_list(options["exclude"])) {
      for (const auto& [text, how] : item.is_dict() ? item.as_dict() : Dict{{item, nullptr}}) {
        if (how["regex"].truthy()) {
          excluded_patterns.emplace_back(text.str());
        } else {
          excluded.push_back(text.str());
        }
      }
    }
  }

  bool excludes(const std::string& file) const {
    const auto names_it = [&](const std::string& text) {
      return contains(text, "*") ? glob_match(text, file) : file.starts_with(text);
    };
    return std::ranges::any_of(excluded, names_it) || std::ranges::any_of(excluded_patterns, [&](const Regex& pattern) {
             return pattern.search(to_valid_utf8(file)).has_value();
           });
  }

  std::string path;
  bool recurses;
  bool adds_new;
  std::uint32_t mask = IN_CREATE | IN_DELETE | IN_MODIFY;
  Strings excluded;  // globs, and starts of paths
  std::vector<Regex> excluded_patterns;
  int watch = -1;
  std::uint64_t inode = 0;
};

class Inotify : public Beacon {
 public:
  explicit Inotify(const Dict& options) {
    for (const auto& [path, own] : table_of(options, "files")) roots_.emplace_back(path.str(), own);
  }

  bool follows() const override { return true; }
  int descriptor() const override { return queue_.get(); }

  List look(Context& /*context*/) override {
    if (!queue_) queue_ = os::Descriptor(::inotify_init1(IN_CLOEXEC | IN_NONBLOCK));
    if (!queue_) os::throw_errno("watch", "files (see fs.inotify.max_user_instances)");
    read_changes();
    for (Root& root : roots_) follow(root);
    return std::exchange(events_, {});
  }

 private:
  struct Watch {
    const Root* root;
    std::string path;
  };

  /// Keeps the watch on whatever has the root's name now.
  void follow(Root& root) {
    const auto status = os::exists(root.path) ? os::status(root.path) : std::nullopt;
    const bool is_watched = watches_.contains(root.watch);
    if (is_watched && status && status->inode == root.inode) return;
    if (is_watched) stop_watching(root, root.path);
    root.watch = status ? add(root, root.path, root.recurses, false) : -1;
    root.inode = status ? status->inode : 0;
  }

  /// Each ends with an IN_IGNORED.
  void stop_watching(const Root& root, const std::string& folder) {
    for (const auto& [number, watch] : watches_) {
      if (watch.root == &root && os::is_within(folder, watch.path)) ::inotify_rm_watch(queue_.get(), number);
    }
  }

  /// Links are followed only where they are the root. What `is_new` may have been filled before it was watched.
  int add(const Root& root, const std::string& path, bool recurses, bool is_new) {
    const std::uint32_t mask = root.mask | IN_DELETE_SELF | (root.adds_new ? arrivals | IN_MOVED_FROM : 0) |
                               (path == root.path ? 0 : IN_DONT_FOLLOW | IN_ONLYDIR);
    const int number = ::inotify_add_watch(queue_.get(), os::c_string(path), mask);
    if (number < 0) {
      if (errno != ENOENT && errno != ENOTDIR && std::exchange(last_errno_, errno) != errno) {
        log::error("The inotify beacon cannot watch {}: {}", path,
                   errno == ENOSPC ? "fs.inotify.max_user_watches is reached" : std::strerror(errno));
      }
      return -1;
    }
    watches_.insert_or_assign(number, Watch{&root, path});
    try {
      for (const std::string& name : recurses&& os::is_directory(path) ? os::list_directory(path) : Strings()) {
        const std::string child = os::join_path(path, name);
        const bool is_folder = os::link_status(child).value_or(os::FileStatus()).is_directory();
        if (is_new) report({&root, path}, child, IN_CREATE | (is_folder ? IN_ISDIR : 0U));
        if (is_folder && is_part_of(root, child)) add(root, child, true, is_new);
      }
    } catch (const Error& error) {
      log::warning("The inotify beacon passes over a folder: {}", error.message());
    }
    return number;
  }

  /// A folder that has an entry of its own goes by that.
  bool is_part_of(const Root& root, const std::string& folder) const {
    return !root.excludes(folder) && std::ranges::find(roots_, folder, &Root::path) == roots_.end();
  }

  void read_changes() {
    constexpr int most_reads = 64;
    alignas(inotify_event) std::array<char, 16 << 10> buffer;
    for (int reads = 0; reads < most_reads; ++reads) {
      const ssize_t size = ::read(queue_.get(), buffer.data(), buffer.size());
      if (size <= 0) return;
      for (const char* next = buffer.data(); next < buffer.data() + size;) {
        const auto* change = reinterpret_cast<const inotify_event*>(next);
        take(*change);
        next += sizeof(inotify_event) + change->len;
      }
    }
  }

  void take(const inotify_event& change) {
    if ((change.mask & IN_Q_OVERFLOW) != 0)
      log::warning("The inotify beacon missed changes; see fs.inotify.max_queued_events");
    const auto known = watches_.find(change.wd);
    if (known == watches_.end()) return;
    const Watch watch = known->second;
    const Root& root = *watch.root;
    const std::string path = change.len > 0 ? os::join_path(watch.path, change.name) : watch.path;
    report(watch, path, change.mask);
    if ((change.mask & IN_IGNORED) != 0) watches_.erase(known);
    if (!root.adds_new || (change.mask & IN_ISDIR) == 0) return;
    if ((change.mask & IN_MOVED_FROM) != 0) stop_watching(root, path);
    if ((change.mask & arrivals) != 0 && is_part_of(root, path)) add(root, path, true, (change.mask & IN_CREATE) != 0);
  }

  void report(const Watch& watch, const std::string& path, std::uint32_t mask) {
    if ((mask & (watch.root->mask | always_reported)) == 0 || watch.root->excludes(path)) return;
    events_.emplace_back(
        Dict{{"tag", watch.path}, {"path", Value::text_or_bytes(path)}, {"change", change_name(mask)}});
  }

  std::vector<Root> roots_;
  os::Descriptor queue_;
  std::map<int, Watch> watches_;
  List events_;
  int last_errno_ = 0;  // that was logged
};

}  // namespace

Made make_inotify(const Dict& options) { return std::make_unique<Inotify>(options); }

}  // namespace brine::beacons
