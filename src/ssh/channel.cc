#include "ssh/channel.h"

#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "formats/msgpack.h"
#include "os/clock.h"
#include "os/descriptor.h"
#include "os/events.h"

namespace brine::ssh {
namespace {

// A host is trusted no more than a minion, so all that it sends is bounded.
constexpr std::size_t max_frame_size = 256 << 20;
constexpr std::size_t max_values = 8'000'000;
constexpr std::size_t max_noise_size = 1 << 20;

/// A frame starts with its size, in this many hexadecimal digits.
constexpr std::size_t header_size = 8;

}  // namespace

void Channel::write(std::string_view data) const { os::write_all(output_, data, "to the connection"); }

void Channel::send(const Value& message) const {
  const std::string packed = formats::write_msgpack(message, formats::MsgpackDialect::typed);
  if (packed.size() > max_frame_size) throw Error("A message of {} bytes is too large to send", packed.size());
  write(fmt::format("{:0{}x}{}", packed.size(), header_size, packed));
}

bool Channel::read_more() {
  char buffer[65536];
  const std::size_t count = os::read_some(input_, buffer, sizeof buffer, "from the connection");
  unread_.append(buffer, count);
  return count > 0;
}

std::optional<Value> Channel::receive() {
  while (unread_.size() < header_size) {
    if (!read_more()) return std::nullopt;
  }
  const auto size = static_cast<std::size_t>(parse_int(unread_.substr(0, header_size), 16).value_or(-1));
  if (size > max_frame_size) {
    constexpr std::size_t shown = 200;
    throw Error("The connection carried something unexpected: {}", to_valid_utf8(unread_.substr(0, shown)));
  }
  while (unread_.size() < header_size + size) {
    if (!read_more()) return std::nullopt;
  }
  Value message = formats::parse_msgpack(std::string_view(unread_).substr(header_size, size),
                                         formats::MsgpackDialect::typed, max_values);
  unread_.erase(0, header_size + size);
  return message;
}

std::optional<std::string> Channel::next_line(std::optional<double> seconds) {
  const double start = os::monotonic_time();
  while (true) {
    const std::size_t mark = unread_.find(line_mark);
    if (const std::size_t end = unread_.find('\n', mark); end != std::string::npos) {
      std::string line(strip(std::string_view(unread_).substr(0, end).substr(mark + line_mark.size())));
      noise_ += unread_.substr(0, mark);
      unread_.erase(0, end + 1);
      return line;
    }
    if (unread_.size() + noise_.size() > max_noise_size) throw Error("The login prints without end");
    if (seconds && !os::wait_readable({input_}, *seconds - (os::monotonic_time() - start)).front()) {
      if (os::monotonic_time() - start < *seconds) continue;
      throw Error("The host did not answer in {} seconds", *seconds);
    }
    if (!read_more()) {
      noise_ += std::exchange(unread_, {});
      return std::nullopt;
    }
  }
}

}  // namespace brine::ssh
