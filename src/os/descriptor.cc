#include "os/descriptor.h"

#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "base/error.h"

namespace brine::os {

Descriptor::Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  if (this != &other) {
    close();
    number_ = std::exchange(other.number_, -1);
  }
  return *this;
}

Descriptor::~Descriptor() { close(); }

void Descriptor::close() {
  if (number_ < 0) return;
  const int earlier_error = errno;  // a caller may be about to report it
  ::close(std::exchange(number_, -1));
  errno = earlier_error;
}

void throw_errno(std::string_view action, std::string_view subject) {
  throw Error("Cannot {} {}: {}", action, subject, std::generic_category().message(errno));
}

void write_all(int descriptor, std::string_view data, std::string_view name) {
  while (!data.empty()) {
    const ssize_t written = ::write(descriptor, data.data(), data.size());
    if (written < 0 && errno != EINTR) throw_errno("write", name);
    if (written > 0) data.remove_prefix(written);
  }
}

std::size_t read_some(int descriptor, char* buffer, std::size_t capacity, std::string_view name) {
  while (true) {
    const ssize_t count = ::read(descriptor, buffer, capacity);
    if (count >= 0) return count;
    if (errno != EINTR) throw_errno("read", name);
  }
}

std::string read_all(int descriptor, std::string_view name, std::size_t expected_size) {
  constexpr std::size_t least_room = 4096;
  std::string data(expected_size > 0 ? expected_size + 1 : least_room, '\0');
  std::size_t filled = 0;
  while (const std::size_t count = read_some(descriptor, data.data() + filled, data.size() - filled, name)) {
    filled += count;
    if (filled == expected_size) break;  // a byte more was asked for, and did not come
    if (filled == data.size()) data.resize(filled * 2);
  }
  data.resize(filled);
  return data;
}

const char* c_string(const std::string& text) {
  if (text.find('\0') != std::string::npos) throw Error("'{}' is followed by a NUL character", text.c_str());
  return text.c_str();
}

}  // namespace brine::os
