#include "os/journal.h"

#include <fcntl.h>
#include <sys/file.h>

#include "os/descriptor.h"
#include "os/write.h"

namespace brine::os {

void append_file(const std::string& path, std::string_view data) {
  require_write_access(path);
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600));
  if (!file) throw_errno("write", path);
  write_all(file.get(), data, path);
}

bool is_locked(const std::string& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file && ::flock(file.get(), LOCK_SH | LOCK_NB) != 0;
}

}  // namespace brine::os
