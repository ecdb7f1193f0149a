#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/ip.h"
#include "base/text.h"
#include "os/descriptor.h"
#include "wire/zmtp.h"

namespace brine::wire {

struct ListenerLimits {
  /// Of unfinished requests and unsent replies, on all connections together. Past it, the connection that has held the
  /// most for the longest is closed. A subscriber that is this far behind misses publications.
  std::size_t held_bytes = std::size_t{192} << 20;
  /// For a handshake, and for any progress on a message that has begun.
  double patience_seconds = 30;
  /// The same for the jobs that wait for a subscriber, which are lost with its connection.
  double subscriber_patience_seconds = 900;
  /// So many of the descriptors that the process may open are never given to connections.
  std::size_t reserved_descriptors = 200;
};

/// One of the master's two ports: what a ZeroMQ ROUTER or PUB socket is to its peers. It is not libzmq because that
/// keeps 30 to 60 KiB for each connection, and buffers a stranger's endless message whole. Here an idle connection
/// costs a few hundred bytes, and busy ones have limits. One thread may use it at a time; nothing blocks.
class Listener {
 public:
  enum class Role { router, publisher };
  using PeerId = std::uint64_t;

  struct Request {
    PeerId peer;
    std::string payload;
  };

  /// Takes a connection whose first byte, which is still unread, is that of TLS.
  using ChannelTaker = std::function<void(os::Descriptor socket)>;

  Listener(Role role, const IpAddress& address, int port, const ListenerLimits& limits = {},
           ChannelTaker take_channel = {});

  /// Readable while attend() has something to do.
  int descriptor() const { return epoll_.get(); }
  /// Accepts, reads and writes for some of the connections that are ready. Returns a router's whole requests.
  std::vector<Request> attend();

  /// A peer that has gone gets nothing.
  void reply(PeerId peer, std::string_view payload);
  /// Whether long replies wait for the network in such numbers that no more should be made for now.
  bool is_congested() const { return bulk_bytes_ > limits_.held_bytes / 2; }
  /// To every subscriber that keeps up.
  void publish(std::string_view payload);
  /// Under each of the sorted `topics`, to its subscribers.
  void publish(const Strings& topics, std::string_view payload);
  /// The addresses of those who have subscribed.
  Strings subscriber_addresses() const;

 private:
  using Bytes = std::shared_ptr<const std::string>;

  struct Connection {
    enum class Stage { unheard, greeting, handshake, between_messages, after_delimiter };

    PeerId id = 0;
    os::Descriptor socket;
    double last_progress = 0;  // until the handshake is over, when it was accepted
    double holding_since = 0;
    Stage stage = Stage::greeting;
    bool is_broken = false;
    bool has_more_frames = false;  // than it was allowed in its last turn
    bool awaits_room = false;      // what the epoll has been told
    std::string input{};           // what has been read and not yet taken
    std::list<Bytes> output{};
    std::size_t sent = 0;  // of the first of `output`
    std::size_t queued_bytes = 0;
    std::size_t charged_bytes = 0;       // what `held_bytes_` has for it
    std::size_t charged_bulk_bytes = 0;  // and `bulk_bytes_`
    Strings subscriptions{};
  };

  bool watch(int operation, int descriptor, PeerId id, std::uint32_t events) const;
  void accept_connections();
  void greet(Connection& connection);
  void read(Connection& connection, std::vector<Request>& requests);
  void take_frames(Connection& connection, std::string_view& input, std::vector<Request>& requests);
  void take_frame(Connection& connection, const zmtp::Frame& frame, std::vector<Request>& requests);
  bool keeps_up(const Connection& subscriber) const;
  void send(Connection& connection, const Bytes& bytes);
  void write_queued(Connection& connection);
  void note_progress(Connection& connection) const;
  void settle(Connection& connection);
  void give_up(Connection& connection, std::string_view reason);
  double patience_with(const Connection& connection) const;
  void sweep();
  void close_unwanted();

  const Role role_;
  const ListenerLimits limits_;
  const ChannelTaker take_channel_;
  const Bytes opening_;
  os::Descriptor listening_;
  os::Descriptor timer_;
  os::Descriptor epoll_;
  std::unordered_map<PeerId, Connection> connections_;
  std::vector<PeerId> broken_;
  PeerId last_id_;
  std::size_t held_bytes_ = 0;
  std::size_t bulk_bytes_ = 0;
  // Since the last sweep, which reports them.
  std::size_t turned_away_ = 0;
  std::size_t evicted_ = 0;
  double now_ = 0;  // when the present call began
  std::vector<char> buffer_;
};

}  // namespace brine::wire
