#include "modules/archive/unpack.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "modules/shared/ownership.h"
#include "os/accounts.h"
#include "os/path.h"

namespace brine::modules {
namespace {

using Type = os::ArchiveEntry::Type;
using Format = os::ArchiveEntry::Format;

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

std::string place_of(const os::ArchiveEntry& entry, const UnpackOptions& options) {
  if (contains(options.excluded_names, entry.path)) return "";
  std::string place = place_of(entry.path, options);
  if (entry.format != Format::zip || options.keep_zip_folders) return place;
  return entry.type == Type::directory ? "" : os::base_name(place);
}

unsigned current_umask() {
  const unsigned mask = os::set_umask(S_IRWXG | S_IRWXO);
  os::set_umask(mask);
  return mask;
}

class Unpacker {
 public:
  Unpacker(Context& context, const Tree& target, const UnpackOptions& options)
      : context_(context), target_(target), options_(options), umask_(options.apply_umask ? current_umask() : 0) {}

  void take(const os::ArchiveEntry& entry, const os::EntryReader& read_content) {
    const std::string relative = place_of(entry, options_);
    if (relative.empty() || entry.type == Type::other) return;
    const os::Place place =
        os::make_directories_without_links(real_folder_of(relative), options_.owner).child(os::base_name(relative));
    const auto old = place.status();
    if (old && !options_.replace_files) return;
    if (entry.type == Type::directory) {
      if (old && old->is_symlink() && os::is_directory(place.path())) return;
      // Private until finish(), if it has a mode of its own, but still handing down its parent's group.
      const unsigned first_mode = S_IRWXU | (place.sibling(".").status().value().mode & S_ISGID);
      os::make_directory(place, {.mode = attributes_of(entry).mode ? std::optional(first_mode) : std::nullopt});
      folders_.emplace_back(place.path(), entry);
    } else if (entry.type == Type::symlink) {
      os::make_symlink(entry.link_target, place);
      os::set_attributes(place, attributes_of(entry));
    } else if (entry.type == Type::hard_link) {
      os::make_hard_link(original_of(entry), place);
    } else {
      write(place, entry, read_content);
    }
  }

  /// Folders get their modes last, since those may forbid writing in them.
  void finish() {
    for (auto folder = folders_.rbegin(); folder != folders_.rend(); ++folder) {
      const auto place = os::Place::without_links(folder->first);
      os::set_attributes(place, attributes_of(folder->second));
      set_time(place, folder->second);
    }
  }

 private:
  /// Links before the last part are resolved. The last part is replaced, never followed.
  std::string real_folder_of(const std::string& relative) const {
    auto folder = target_.resolve(os::dir_name(relative), Tree::Exits::none);
    if (!folder) throw Error("The archive holds '{}', which a link would put outside the target", relative);
    return std::move(*folder);
  }

  os::Place original_of(const os::ArchiveEntry& link) const {
    const std::string relative = place_of(link.link_target, options_);
    if (relative.empty()) {
      throw Error("The archive holds '{}', a hard link to '{}', which is not unpacked", link.path, link.link_target);
    }
    return os::Place::without_links(os::join_path(real_folder_of(relative), os::base_name(relative)));
  }

  void write(const os::Place& place, const os::ArchiveEntry& entry, const os::EntryReader& read_content) const {
    os::AtomicFile file(place, attributes_of(entry));
    std::uint64_t length = 0;
    read_content([&](std::uint64_t offset, std::string_view piece) {
      if (offset < length) throw Error("The archive holds '{}', whose pieces are out of order", entry.path);
      if (offset > length) file.skip_to(offset);
      file.write(piece);
      length = offset + piece.size();
    });
    file.commit(false);
    set_time(place, entry);
  }

  os::Attributes attributes_of(const os::ArchiveEntry& entry) const {
    os::Attributes attributes = options_.owner;
    if (entry.mode && (options_.keep_zip_modes || entry.format != Format::zip)) {
      attributes.mode = options_.apply_umask ? *entry.mode & ACCESSPERMS & ~umask_ : *entry.mode;
    }
    if (!options_.keep_owners || entry.format != Format::tar || os::current_uid() != 0) return attributes;
    if (!attributes.uid)
      attributes.uid = options_.numeric_owners ? entry.uid : uid_of(context_, entry.user).value_or(entry.uid);
    if (!attributes.gid)
      attributes.gid = options_.numeric_owners ? entry.gid : gid_of(context_, entry.group).value_or(entry.gid);
    return attributes;
  }

  void set_time(const os::Place& place, const os::ArchiveEntry& entry) const {
    constexpr std::int64_t latest_second = 9'000'000'000;
    if (!options_.keep_times) return;
    os::set_times(place, std::nullopt, std::clamp<std::int64_t>(entry.modified, 0, latest_second) * 1'000'000'000);
  }

  Context& context_;
  const Tree& target_;
  const UnpackOptions& options_;
  unsigned umask_;
  std::vector<std::pair<std::string, os::ArchiveEntry>> folders_;
};

}  // namespace

std::vector<ArchiveMember> list_archive(const std::string& archive, const UnpackOptions& options) {
  std::vector<ArchiveMember> members;
  os::read_archive(archive, options.password, [&](const os::ArchiveEntry& entry, const os::EntryReader&) {
    if (std::string place = place_of(entry, options); !place.empty()) members.push_back({entry, std::move(place)});
  });
  return members;
}

std::size_t most_names(const Value& trim_output) {
  constexpr std::size_t default_trim = 100;
  if (trim_output.is_int()) return std::max<std::int64_t>(trim_output.as_int(), 0);
  return trim_output.truthy() ? default_trim : 0;
}

Strings drop_special_files(std::vector<ArchiveMember>& members) {
  Strings warnings;
  for (const ArchiveMember& member : members) {
    if (member.entry.type != Type::other) continue;
    warnings.push_back(
        fmt::format("'{}' is a device or a pipe, and is not unpacked", to_valid_utf8(member.entry.path)));
  }
  std::erase_if(members, [](const ArchiveMember& member) { return member.entry.type == Type::other; });
  return warnings;
}

void test_archive(const std::string& archive, const UnpackOptions& options) {
  os::read_archive(archive, options.password, [](const os::ArchiveEntry& entry, const os::EntryReader& read_content) {
    if (entry.type == Type::file) read_content([](std::uint64_t, std::string_view) {});
  });
}

void unpack_archive(Context& context, const std::string& archive, const Tree& target, const UnpackOptions& options) {
  os::make_directories_without_links(target.real_root());
  Unpacker unpacker(context, target, options);
  os::read_archive(archive, options.password,
                   [&](const auto& entry, const auto& read_content) { unpacker.take(entry, read_content); });
  unpacker.finish();
}

}  // namespace brine::modules
