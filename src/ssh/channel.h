#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/value.h"

namespace brine::ssh {

/// Precedes each line that the host's side says before frames begin, since a login may print anything.
inline constexpr std::string_view line_mark = "brine-ssh-says ";

/// Lines, and then frames of msgpack, over two descriptors that it does not own.
class Channel {
 public:
  Channel(int input, int output) : input_(input), output_(output) {}

  void write(std::string_view data) const;
  void send(const Value& message) const;
  /// Nothing when the other end has gone.
  std::optional<Value> receive();

  /// What follows the next line_mark, up to the end of its line. Nothing when the other end has gone. Throws when it
  /// is silent for `seconds`.
  std::optional<std::string> next_line(std::optional<double> seconds);
  /// What next_line() has passed over.
  const std::string& noise() const { return noise_; }

 private:
  bool read_more();

  int input_;
  int output_;
  std::string unread_;
  std::string noise_;
};

}  // namespace brine::ssh
