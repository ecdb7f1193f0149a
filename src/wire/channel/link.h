#pragma once

#include <vector>

#include "base/value.h"
#include "wire/channel/frames.h"
#include "wire/channel/tls.h"

namespace brine::wire::channel {

/// The most that either end takes from the other before the verdict.
inline constexpr std::size_t max_greeting_size = 64 << 10;
/// And after it, in all unfinished messages together: twice the longest.
inline constexpr std::size_t max_messages_size = std::size_t{128} << 20;
/// A peer that is silent for so many heartbeats is taken for dead.
inline constexpr int missed_heartbeats = 3;

/// Messages over one TLS connection, at either end. Nothing blocks; a connection that has ended throws an Error.
class Link {
 public:
  explicit Link(TlsStream stream);

  TlsStream& tls() { return stream_; }
  int descriptor() const { return stream_.descriptor(); }

  /// These only queue the message, for write().
  void send(Kind kind, std::uint32_t number, Body body) { sender_.add(kind, number, std::move(body)); }
  void send(Kind kind, const Value& content);
  /// Each of these does a bounded amount of work, and returns whether any byte has moved. What read() has added to
  /// `messages` is good even if it throws.
  bool write();
  bool read(std::size_t limit, std::vector<Message>& messages);

  bool has_output() const { return !record_.empty() || !sender_.is_empty() || stream_.awaits_room(); }
  const Sender& sender() const { return sender_; }
  const Receiver& receiver() const { return receiver_; }

 private:
  TlsStream stream_;
  Sender sender_;
  Receiver receiver_;
  std::string record_;  // one that found no room
};

/// The body of a message whose content is small: anything but a request, an answer or a job.
Value read_content(const Message& message);

}  // namespace brine::wire::channel
