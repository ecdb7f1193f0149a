#include "modules/archive/unpack.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "modules/shared/ownership.h"
#include "os/accounts.h"
#include "os/path.h"

namespace brine::modules {
namespace {

using Type = os::ArchiveEntry::Type;

/// tar matches an exclusion against every run of a name's parts.
bool is_excluded(const Strings& parts, const Strings& patterns) {
  for (std::size_t first = 0; first < parts.size() && !patterns.empty(); ++first) {
    std::string run;
    for (std::size_t last = first; last < parts.size(); ++last) {
      run = os::join_path(run, parts[last]);
      if (std::any_of(patterns.begin(), patterns.end(), [&](const std::string& glob) { return glob_match(glob, run); }))
        return true;
    }
  }
  return false;
}

/// Empty for a name that is not to be unpacked. As with tar, a leading slash is dropped.
std::string place_of(const std::string& name, const UnpackOptions& options) {
  Strings parts = split(name, "/");
  std::erase(parts, "");
  if (contains(parts, "..")) throw Error("The archive holds '{}', which would lie outside the target", name);
  if (parts.size() <= options.strip_components || is_excluded(parts, options.excluded)) return "";
  parts.erase(parts.begin(), parts.begin() + static_cast<long>(options.strip_components));
  std::erase(parts, ".");
  return join(parts, "/");
}

class Unpacker {
 public:
  Unpacker(Context& context, const std::string& target, const UnpackOptions& options)
      : context_(context), root_(os::real_path(target)), options_(options) {}

  void take(const os::ArchiveEntry& entry, const os::EntryReader& read_content) {
    const std::string place = place_of(entry.path, options_);
    if (place.empty()) return;
    const std::string path = resolve(place);
    os::make_directories(os::dir_name(path), options_.owner);
    if (entry.type == Type::directory) {
      os::make_directories(path);
      folders_.emplace_back(path, entry);
    } else if (entry.type == Type::symlink) {
      os::make_symlink(entry.link_target, path);
      os::set_attributes(path, attributes_of(entry));
    } else if (entry.type == Type::hard_link) {
      os::make_hard_link(resolve(place_of(entry.link_target, options_)), path);
    } else if (entry.type == Type::file) {
      os::AtomicFile file(path, attributes_of(entry));
      read_content([&](std::string_view piece) { file.write(piece); });
      file.commit(false);
      set_time(path, entry);
    } else {
      throw Error("The archive holds '{}', a device or a pipe, which is not supported", entry.path);
    }
  }

  /// Folders get their modes last, since those may forbid writing in them.
  void finish() {
    for (auto folder = folders_.rbegin(); folder != folders_.rend(); ++folder) {
      if (os::link_status(folder->first)->is_symlink()) continue;
      os::set_attributes(folder->first, attributes_of(folder->second));
      set_time(folder->first, folder->second);
    }
  }

 private:
  /// The path with every link before its last part resolved. The last part is replaced, never followed.
  std::string resolve(const std::string& place) const {
    const std::string parent = os::real_path(os::join_path(root_, os::dir_name(place)));
    if (!os::is_within(root_, parent))
      throw Error("The archive holds '{}', which a link would put outside the target", place);
    return os::join_path(parent, os::base_name(place));
  }

  os::Attributes attributes_of(const os::ArchiveEntry& entry) const {
    os::Attributes attributes = options_.owner;
    if (options_.keep_modes) attributes.mode = entry.mode;
    if (!options_.keep_owners || !entry.from_tar || os::current_uid() != 0) return attributes;
    if (!attributes.uid) attributes.uid = uid_of(context_, entry.user).value_or(entry.uid);
    if (!attributes.gid) attributes.gid = gid_of(context_, entry.group).value_or(entry.gid);
    return attributes;
  }

  static void set_time(const std::string& path, const os::ArchiveEntry& entry) {
    constexpr std::int64_t latest_second = 9'000'000'000;
    os::set_times(path, std::nullopt, std::clamp<std::int64_t>(entry.modified, 0, latest_second) * 1'000'000'000);
  }

  Context& context_;
  std::string root_;
  const UnpackOptions& options_;
  std::vector<std::pair<std::string, os::ArchiveEntry>> folders_;
};

}  // namespace

void UnpackOptions::read_command_line(const std::string& options) {
  // These name a compression, which is recognised anyway, or ask for what happens by default.
  constexpr std::string_view needless_letters = "-xvfzjJZapoq";
  const Strings needless_words{"--gzip",
                               "--bzip2",
                               "--xz",
                               "--lzma",
                               "--zstd",
                               "--verbose",
                               "--overwrite",
                               "--same-owner",
                               "--preserve-permissions",
                               "--same-permissions"};
  const Strings words = shell_split(options);
  for (std::size_t i = 0; i < words.size(); ++i) {
    Strings parts = split(words[i], "=", 1);
    const bool strips = parts[0] == "--strip-components" || parts[0] == "--strip";
    if (strips || parts[0] == "--exclude") {
      if (parts.size() == 1 && i + 1 < words.size()) parts.push_back(words[++i]);
      if (parts.size() == 1 || (strips && parse_int(parts[1]).value_or(-1) < 0))
        throw Error("The option {} needs a value", parts[0]);
      if (strips) strip_components = *parse_int(parts[1]);
      if (!strips) excluded.push_back(parts[1]);
    } else if (parts[0] == "--no-same-owner") {
      keep_owners = false;
    } else if (!contains(needless_words, words[i]) &&
               (words[i].starts_with("--") || !strip(words[i], needless_letters).empty())) {
      throw Error("The archive option '{}' is not supported", words[i]);
    }
  }
}

std::vector<ArchiveMember> list_archive(const std::string& archive, const UnpackOptions& options) {
  std::vector<ArchiveMember> members;
  os::read_archive(archive, options.password, [&](const os::ArchiveEntry& entry, const os::EntryReader&) {
    if (std::string place = place_of(entry.path, options); !place.empty()) members.push_back({entry, std::move(place)});
  });
  return members;
}

void unpack_archive(Context& context, const std::string& archive, const std::string& target,
                    const UnpackOptions& options) {
  os::make_directories(target);
  Unpacker unpacker(context, target, options);
  os::read_archive(archive, options.password,
                   [&](const auto& entry, const auto& read_content) { unpacker.take(entry, read_content); });
  unpacker.finish();
}

}  // namespace brine::modules
