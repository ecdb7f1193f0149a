#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/ip.h"

namespace brine::wire {

/// A peer that sends a longer frame is disconnected.
inline constexpr std::size_t max_frame_size = std::size_t{64} << 20;

inline constexpr int keepalive_idle_seconds = 300;

inline bool is_port(std::int64_t number) { return number >= 1 && number <= UINT16_MAX; }

/// "tcp://address:port".
std::string endpoint(const IpAddress& address, int port);

/// ZeroMQ's input and output thread. It must outlive its sockets, and is of no use in a forked child.
class Network {
 public:
  Network();

 private:
  friend class Socket;
  std::shared_ptr<void> context_;
};

/// A minion's ZeroMQ socket, set up for its part in Salt's protocol. One thread may use it at a time.
class Socket {
 public:
  enum class Kind { request, subscriber, monitor };
  enum class Connection { made, lost };

  Socket(const Network& network, Kind kind);

  void connect(const std::string& endpoint);
  void subscribe(std::string_view prefix);
  /// Drops a connection whose peer has not answered for three intervals.
  void set_heartbeat(double interval_seconds);
  /// A lost connection is tried again after `first_seconds`, and then less often up to `longest_seconds`.
  void set_reconnection(double first_seconds, double longest_seconds);
  /// A socket whose take_connection_change() tells of this one's connection. Call it before connect().
  Socket monitor(const Network& network);
  /// Call it before that socket is closed, or ZeroMQ's thread may wait for it for ever.
  void end_monitoring();

  /// Never waits: what the peer has no room for is dropped.
  void send(const std::vector<std::string_view>& frames);
  /// The frames of one message; none when no message is waiting.
  std::vector<std::string> receive();
  std::optional<Connection> take_connection_change();

  /// For epoll: it becomes readable when receive() is worth calling until it gives nothing. So does send().
  int descriptor() const;

  /// Waits until one of the sockets or descriptors can be read, a signal arrives or the time is up. Returns whether
  /// each descriptor can be read.
  static std::vector<bool> wait(const std::vector<Socket*>& sockets, const std::vector<int>& descriptors,
                                std::optional<double> seconds);

 private:
  template <class T>
  void set(int option, T value);

  std::unique_ptr<void, int (*)(void*)> socket_;
};

}  // namespace brine::wire
