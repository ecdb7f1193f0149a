#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/value.h"
#include "os/descriptor.h"

namespace brine::wire {

/// The other end of a LocalChannel has gone.
class ChannelClosed : public Error {
 public:
  using Error::Error;
};

/// Messages between a daemon and the commands on its machine, over a Unix stream socket: each is a four-byte length
/// and typed msgpack. It uses neither ZeroMQ nor cryptography.
class LocalChannel {
 public:
  static constexpr std::size_t max_message_size = std::size_t{256} << 20;

  explicit LocalChannel(os::Descriptor socket) : socket_(std::move(socket)) {}

  const os::Descriptor& socket() const { return socket_; }

  /// A longer message that arrives is an Error.
  void limit_incoming(std::size_t size) { max_incoming_ = size; }

  /// A message as it travels, for one that goes to several channels.
  static std::string encode(const Value& message);
  void send(const Value& message) { send_encoded(encode(message)); }
  /// Takes in what arrives meanwhile, so that two ends that both write cannot block each other.
  void send_encoded(std::string_view encoded);

  /// Writes as much as there is room for now, and removes that from `encoded`.
  void send_some(std::string_view& encoded) const;

  /// Nothing when `seconds` pass, or one of `interrupts` becomes readable, before a whole message has arrived.
  std::optional<Value> receive(std::optional<double> seconds = {}, std::vector<int> interrupts = {});

 private:
  void read_available();
  std::optional<Value> take_message();

  os::Descriptor socket_;
  std::string input_;
  std::size_t taken_ = 0;  // of `input_`
  std::size_t max_incoming_ = max_message_size;
};

}  // namespace brine::wire
