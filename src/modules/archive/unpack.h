#pragma once

#include <string>
#include <vector>

#include "function/context.h"
#include "modules/shared/tree.h"
#include "os/archive.h"
#include "os/write.h"

namespace brine::modules {

struct UnpackOptions {
  std::string password{};
  std::size_t strip_components = 0;
  Strings excluded{};        // globs
  Strings excluded_names{};  // whole, as the archive has them
  bool keep_zip_modes = true;
  bool keep_zip_folders = true;
  bool apply_umask = false;
  bool keep_owners = true;
  bool numeric_owners = false;
  bool keep_times = true;
  bool replace_files = true;
  os::Attributes owner{};  // over what the archive says

  /// Takes the options of tar or unzip that choose what is unpacked and how. Throws for any that it cannot honour.
  void read_command_line(const std::string& options);
};

struct ArchiveMember {
  os::ArchiveEntry entry;
  std::string place;  // relative to the target folder, and within it
};

/// What would be unpacked, and the devices and pipes, which are not. Throws for an archive with a name that leads
/// outside the target.
std::vector<ArchiveMember> list_archive(const std::string& archive, const UnpackOptions& options);

/// Takes the devices and pipes out of `members`, and returns a warning for each.
Strings drop_special_files(std::vector<ArchiveMember>& members);
/// How many names `trim_output` leaves; 0 for all.
std::size_t most_names(const Value& trim_output);

/// Throws unless all of it can be read, as a wrong password or a damaged member prevents.
void test_archive(const std::string& archive, const UnpackOptions& options);

/// Writes nothing outside `target`, whatever names and links the archive holds. Each file appears whole or not at all.
void unpack_archive(Context& context, const std::string& archive, const Tree& target, const UnpackOptions& options);

/// At most as many as `trim_output` says, and then a line that says so.
Strings trimmed_names(Strings names, const Value& trim_output);

}  // namespace brine::modules
