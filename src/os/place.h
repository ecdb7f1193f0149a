#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "os/descriptor.h"
#include "os/files.h"

namespace brine::os {

/// Where a file is, or is to be. One that comes from without_links(), child() or walk() holds its folder open, so that
/// whoever owns the folders on the way cannot lead a change elsewhere by swapping one of them for a link.
class Place {
 public:
  /// As the kernel finds it, through any links before its last part.
  Place(std::string path);
  Place(const char* path);
  /// Throws when a folder on the way to this absolute path is a link.
  static Place without_links(const std::string& path);

  /// Throws unless this is a folder, which a link to one is not.
  Place child(const std::string& name) const;
  Place sibling(const std::string& name) const;

  /// Of a link itself.
  std::optional<FileStatus> status() const;
  /// Of what a link points to.
  std::optional<FileStatus> target_status() const;
  std::string link_target() const;
  /// Throws for a link, and for whatever else is not a regular file.
  Descriptor open_file() const;
  /// Visits what this folder holds, sorted by name. Nothing when it does not exist; a link is an error.
  void for_each_child(const std::function<void(const Place&)>& visit) const;

  /// For messages.
  const std::string& path() const { return path_; }
  // For the system calls whose names end in "at".
  int folder() const;
  const char* name() const { return c_string(name_); }

 private:
  Place(std::shared_ptr<const Descriptor> folder, std::string name, std::string path);

  std::shared_ptr<const Descriptor> folder_;  // null for the current folder
  std::string name_;
  std::string path_;
};

/// `depth` is 0 for the folder's own entries. Returns whether to enter a folder.
using PlaceVisitor = std::function<bool(const Place& place, const FileStatus& status, int depth)>;

/// Visits what lies under `folder`, parents first, following no links.
void walk(const Place& folder, const PlaceVisitor& visit);

}  // namespace brine::os
