#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/descriptor.h"
#include "wire/endpoint.h"
#include "wire/zmtp.h"

namespace brine::wire {

struct SocketOptions {
  /// A connection that failed is tried again after the first, and then less often up to the second.
  double first_pause_seconds = 0.1;
  double longest_pause_seconds = 2;
  /// A peer that leaves three in a row unanswered is dropped. 0: never.
  double heartbeat_seconds = 0;
  /// The prefixes that a subscriber asks for.
  std::vector<std::string> topics{};
  /// Send nothing to a master that offers the private channel.
  bool prefers_channel = false;
};

/// A minion's connection to one of the master's ports: what a ZeroMQ REQ or SUB socket is to its peer. It connects
/// again by itself, and never blocks. It is not libzmq because that needs threads, and a minion forks its jobs. So
/// nothing happens in the background: call advance() or receive() whenever wait() returns.
class Socket {
 public:
  enum class Kind { request, subscriber };
  enum class Connection { made, lost };
  using Message = std::vector<std::string>;

  /// It tries `endpoints` in turn, until one answers.
  Socket(Kind kind, std::vector<Endpoint> endpoints, SocketOptions options = {});

  /// The one that it is connected to, or tries next.
  const Endpoint& endpoint() const { return endpoints_[current_]; }

  /// It waits for a connection, and is lost if that connection is.
  void request(std::string_view payload);
  /// Connects, writes and reads as far as can be done now.
  void advance();
  /// Advances, and takes one message; an empty one when none has come.
  Message receive();
  std::optional<Connection> take_connection_change();

  /// Under `prefers_channel`: the master offers it, so no message will come.
  bool leaves_for_channel() const { return leaves_for_channel_; }
  /// Whether receive() has something, without the descriptor saying so.
  bool has_message() const { return !inbox_.empty(); }
  /// Negative between two tries to connect. It changes with each.
  int descriptor() const { return socket_.get(); }
  /// When advance() has work even if the descriptor stays quiet, on the monotonic clock.
  std::optional<double> wake_time() const;

  /// Waits until one of the sockets has work, one of the descriptors can be read or of the `writers` written to, a
  /// signal arrives or the time is up. Returns whether each descriptor can be read.
  static std::vector<bool> wait(const std::vector<Socket*>& sockets, std::vector<int> descriptors,
                                std::optional<double> seconds, std::vector<int> writers = {});
  /// Waits for one message; an empty one when the time is up.
  Message await_message(double seconds);

 private:
  enum class Stage { pausing, greeting, handshake, open };

  void connect();
  void drop_connection();
  void write();
  void read();
  void take_frames();
  void take_frame(const zmtp::Frame& frame);
  void keep_time();
  bool has_room() const;

  Kind kind_;
  std::vector<Endpoint> endpoints_;
  SocketOptions options_;

  std::size_t current_ = 0;
  std::size_t failures_ = 0;  // of connecting, in a row
  os::Descriptor socket_;
  Stage stage_ = Stage::pausing;
  double due_ = 0;  // the end of the pause, of the patience for a handshake, or the next heartbeat
  int unanswered_pings_ = 0;
  bool peer_knows_heartbeats_ = false;
  bool leaves_for_channel_ = false;

  std::string unsent_request_;
  std::string output_;
  std::size_t written_ = 0;  // of `output_`
  std::string input_;
  Message unfinished_;
  std::deque<Message> inbox_;
  std::size_t inbox_bytes_ = 0;
  std::deque<Connection> changes_;
};

}  // namespace brine::wire
