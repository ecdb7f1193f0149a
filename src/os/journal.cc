#include "os/journal.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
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

OpenFile::OpenFile(std::string path) : path_(std::move(path)), file_(Place(path_).open_file()) {
  const off_t end = ::lseek(file_.get(), 0, SEEK_END);
  if (end < 0) throw_errno("read", path_);
  size_ = end;
}

std::string OpenFile::read(std::uint64_t offset, std::size_t length) const {
  std::string data(std::min<std::uint64_t>(length, size_ - std::min(offset, size_)), '\0');
  std::size_t filled = 0;
  while (filled < data.size()) {
    const ssize_t count =
        ::pread(file_.get(), &data[filled], data.size() - filled, static_cast<off_t>(offset + filled));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw_errno("read", path_);
    if (count > 0) filled += count;
  }
  data.resize(filled);
  return data;
}

void sync_folder(const Place& place) {
  const Descriptor folder(::openat(place.folder(), place.name(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder && ::fsync(folder.get()) != 0 && errno != EINVAL) throw_errno("write", place.path());
}

}  // namespace brine::os
