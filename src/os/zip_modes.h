#pragma once

#include <set>
#include <string>

namespace brine::os {

/// Which members of a zip file have a Unix mode. libarchive makes one up for the others, and does not say so.
class ZipModes {
 public:
  /// Reads the file's central directory. Where that is damaged, no member counts as having a mode.
  explicit ZipModes(const std::string& path);

  bool has_mode(const std::string& name) const { return all_have_one_ || names_.contains(name); }

 private:
  bool all_have_one_ = false;  // which also serves the names that libarchive respells
  std::set<std::string> names_;
};

}  // namespace brine::os
