#pragma once

#include <optional>
#include <string>

#include "modules/shared/text_file.h"

namespace brine::modules {

/// One line of /etc/fstab or /proc/mounts.
struct MountEntry {
  std::string device;
  std::string point;
  std::string type;
  Strings options;
  std::string dump = "0";
  std::string pass = "0";

  /// Nothing for a comment or a blank line.
  static std::optional<MountEntry> parse(std::string_view line);
  std::string line() const;
};

/// What a field stands for, when it is written as in the table (`\040` for a space) or for a shell.
std::string unescaped_mount_field(std::string field);

/// The path of a device that may be named by a tag, such as UUID=...
std::string device_path(const std::string& device);

class MountTable {
 public:
  enum class Verdict { present, added, changed };

  explicit MountTable(std::string path) : path_(std::move(path)), file_(TextLines::read(path_)) {}
  MountTable(std::string path, std::string_view text) : path_(std::move(path)), file_(TextLines::parse(text)) {}
  static MountTable active() { return MountTable("/proc/self/mounts"); }

  std::vector<MountEntry> entries() const;
  /// The last entry for a mount point, which is the one on top.
  std::optional<MountEntry> find(const std::string& point) const;

  /// Replaces the first entry that agrees in the fields of `match_on` (name, device, fstype...), or adds one.
  Verdict set(const MountEntry& entry, const Strings& match_on);
  /// An empty `device` stands for any. Returns whether there was such an entry.
  bool remove(const std::string& point, const std::string& device);
  std::string text() const { return file_.text(); }
  void save() const { rewrite_file(path_, text()); }

 private:
  std::string path_;
  TextLines file_;
};

}  // namespace brine::modules
