#include "wire/local_channel.h"

#include <arpa/inet.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "formats/msgpack.h"
#include "os/clock.h"
#include "os/events.h"

namespace brine::wire {
namespace {

using Length = std::uint32_t;

constexpr std::size_t max_message_values = 16'000'000;

void check_size(std::size_t size, std::size_t limit) {
  if (size > limit) throw Error("A message of {} bytes is over the limit of {}", size, limit);
}

}  // namespace

std::string LocalChannel::encode(const Value& message) {
  std::string encoded = formats::write_msgpack(message, formats::MsgpackDialect::typed);
  check_size(encoded.size(), max_message_size);
  const Length length = htonl(static_cast<Length>(encoded.size()));
  encoded.insert(0, reinterpret_cast<const char*>(&length), sizeof length);
  return encoded;
}

void LocalChannel::send_some(std::string_view& encoded) const {
  const ssize_t sent = ::send(socket_.get(), encoded.data(), encoded.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  if (sent < 0 && errno != EAGAIN && errno != EINTR) throw ChannelClosed("The connection was closed");
  encoded.remove_prefix(std::max<ssize_t>(sent, 0));
}

void LocalChannel::send_encoded(std::string_view encoded) {
  while (!encoded.empty()) {
    send_some(encoded);
    if (encoded.empty()) return;
    pollfd entry{socket_.get(), POLLIN | POLLOUT, 0};
    if (::poll(&entry, 1, -1) > 0 && (entry.revents & POLLIN) != 0) read_available();
  }
}

void LocalChannel::read_available() {
  input_.erase(0, std::exchange(taken_, 0));
  check_size(input_.size(), max_incoming_ + sizeof(Length));
  std::array<char, 1 << 16> buffer;
  const ssize_t size = ::recv(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return;
  if (size <= 0) throw ChannelClosed("The connection was closed");
  input_.append(buffer.data(), size);
}

std::optional<Value> LocalChannel::take_message() {
  const std::string_view waiting = std::string_view(input_).substr(taken_);
  Length length = 0;
  if (waiting.size() < sizeof length) return std::nullopt;
  std::memcpy(&length, waiting.data(), sizeof length);
  length = ntohl(length);
  check_size(length, max_incoming_);
  if (waiting.size() < sizeof length + length) return std::nullopt;
  taken_ += sizeof length + length;
  return formats::parse_msgpack(waiting.substr(sizeof length, length), formats::MsgpackDialect::typed,
                                max_message_values);
}

std::optional<Value> LocalChannel::receive(std::optional<double> seconds, std::vector<int> interrupts) {
  interrupts.push_back(socket_.get());
  const double deadline = os::monotonic_time() + seconds.value_or(0);
  while (true) {
    if (auto message = take_message()) return message;
    if (seconds) seconds = deadline - os::monotonic_time();
    const std::vector<bool> ready = os::wait_readable(interrupts, seconds);
    if (ready.back()) {
      read_available();
    } else if (std::count(ready.begin(), ready.end(), true) > 0 || (seconds && os::monotonic_time() >= deadline)) {
      return std::nullopt;
    }
  }
}

}  // namespace brine::wire
