#include "ssh/program.h"

#include <sys/utsname.h>

#include "base/digest.h"
#include "base/error.h"
#include "os/files.h"

namespace brine::ssh {
namespace {

/// The one place that says what a host needs. A build that brings its own libraries adds them here.
std::vector<Program::File> files_to_copy() {
  // Through /proc, it is still this very program after an upgrade has replaced the file.
  return {{"/proc/self/exe", "bin/salt-ssh"}};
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
