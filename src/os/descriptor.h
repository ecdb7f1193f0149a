#pragma once

#include <string_view>

namespace brine::os {

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept;
  Descriptor& operator=(Descriptor&& other) noexcept;
  ~Descriptor();

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }
  void close();

 private:
  int number_ = -1;
};

/// Throws an Error such as "Cannot read /etc/shadow: Permission denied", from errno.
[[noreturn]] void throw_errno(std::string_view action, std::string_view subject);

/// Writes all of `data`; `name` is for the error.
void write_all(int descriptor, std::string_view data, std::string_view name);

}  // namespace brine::os
