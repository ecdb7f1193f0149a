#include "os/journal.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "base/error.h"
#include "os/change_watch.h"

namespace brine::os {

void append_file(const std::string& path, std::string_view data) {
  announce_change(Change::content, path);
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600));
  if (!file) throw_errno("write", path);
  write_all(file.get(), data, path);
}

bool is_locked(const std::string& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file && ::flock(file.get(), LOCK_SH | LOCK_NB) != 0;
}

GrowingFile::GrowingFile(std::string path)
    : path_(std::move(path)), file_(::open(c_string(path_), O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) {
  if (!file_) throw_errno("write", path_);
}

void GrowingFile::append(std::string_view first, std::string_view second) {
  try {
    write_all(file_.get(), first, path_);
    if (!second.empty()) write_all(file_.get(), second, path_);
  } catch (const Error&) {
    // Nothing may follow half a piece.
    if (::ftruncate(file_.get(), static_cast<off_t>(size_)) != 0) file_.close();
    throw;
  }
  size_ += first.size() + second.size();
}

void GrowingFile::sync() {
  if (::fdatasync(file_.get()) != 0) throw_errno("write", path_);
}

void sync_folder(const std::string& path) {
  const Descriptor folder(::open(c_string(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder && ::fsync(folder.get()) != 0 && errno != EINVAL) throw_errno("write", path);
}

}  // namespace brine::os
