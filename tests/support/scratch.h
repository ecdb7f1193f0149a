#pragma once

#include <string>

#include "os/path.h"
#include "os/write.h"

namespace brine {

/// A folder for one test's files.
class Scratch {
 public:
  std::string path(const std::string& name = "") const {
    return name.empty() ? folder_.path() : os::join_path(folder_.path(), name);
  }

  void write(const std::string& name, const std::string& content) const {
    os::make_directories(os::dir_name(path(name)));
    os::AtomicFile file(path(name));
    file.write(content);
    file.commit(false);
  }

 private:
  os::TemporaryDirectory folder_;
};

}  // namespace brine
