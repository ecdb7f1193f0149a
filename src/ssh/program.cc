#include "ssh/program.h"

#include <sys/utsname.h>

#include "base/digest.h"
#include "base/error.h"
#include "os/files.h"
#include "os/path.h"

namespace brine::ssh {
namespace {

/// The one place that says what a host needs: the program, and the libraries that a package has put beside it.
std::vector<Program::File> files_to_copy() {
  // Through /proc, it is still this very program after an upgrade has replaced the file.
  std::vector<Program::File> files{{"/proc/self/exe", "bin/salt-ssh"}};
  const std::string prefix = os::dir_name(os::dir_name(os::read_link("/proc/self/exe")));
  const std::string libraries = os::join_path(prefix, "lib/brine");
  if (!os::is_directory(libraries)) return files;
  for (const std::string& name : os::list_directory(libraries)) {
    files.push_back({os::join_path(libraries, name), "lib/brine/" + name});
  }
  return files;
}

}  // namespace

Program::Program() : files_(files_to_copy()) {
  for (File& file : files_) {
    const auto status = os::status(file.path);
    if (!status) throw Error("{} does not exist", file.path);
    file.size = status->size;
  }
}

const std::string& Program::digest() {
  std::call_once(hashed_, [this] {
    std::string listing;
    for (const File& file : files_) listing += fmt::format("{}  {}\n", os::hash_file(file.path, "sha256"), file.name);
    digest_ = hex_digest("sha256", listing);
  });
  return digest_;
}

std::string Program::platform() {
  utsname names{};
  uname(&names);
  return fmt::format("{} {}", std::string_view(names.sysname), std::string_view(names.machine));
}

}  // namespace brine::ssh
