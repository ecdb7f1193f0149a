#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

namespace brine::ssh {

/// What is copied to a host. Threads may share one.
class Program {
 public:
  struct File {
    std::string path;  // on this machine
    std::string name;  // on the host: a folder and a name, with no character that a shell treats specially
    std::uint64_t size = 0;
  };

  Program();

  /// The first is the one to start.
  const std::vector<File>& files() const { return files_; }
  /// What `sha256sum NAME... | sha256sum` gives for a true copy. It is worked out on first use.
  const std::string& digest();
  /// As `uname -sm` prints it.
  static std::string platform();

 private:
  std::vector<File> files_;
  std::once_flag hashed_;
  std::string digest_;
};

}  // namespace brine::ssh
