#pragma once

#include <string>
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

/// Throws an Error such as "Cannot read /etc/shadow: Permission denied", from errno. `action` is a verb: "read".
[[noreturn]] void throw_errno(std::string_view action, std::string_view subject);

/// Writes all of `data`; `name` is for the error.
void write_all(int descriptor, std::string_view data, std::string_view name);
/// 0 at the end of the file.
std::size_t read_some(int descriptor, char* buffer, std::size_t capacity, std::string_view name);
std::string read_all(int descriptor, std::string_view name, std::size_t expected_size = 0);

/// For a system call. Throws when `text` holds a NUL, which would cut it short and so name something else.
const char* c_string(const std::string& text);

}  // namespace brine::os
