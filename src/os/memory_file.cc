#include "os/memory_file.h"

#include <sys/mman.h>
#include <unistd.h>

namespace brine::os {
namespace {

constexpr std::string_view subject = "a file in memory";

}  // namespace

MemoryFile::MemoryFile(std::string_view content) : file_(memfd_create("brine", MFD_CLOEXEC)) {
  if (!file_) throw_errno("create", subject);
  write_all(file_.get(), content, subject);
  rewind();
}

std::string MemoryFile::content() const {
  rewind();
  return read_all(file_.get(), subject);
}

void MemoryFile::rewind() const {
  if (lseek(file_.get(), 0, SEEK_SET) != 0) throw_errno("read", subject);
}

}  // namespace brine::os
