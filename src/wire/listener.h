#pragma once

#include <cstdint>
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

/// One of the master's two ports: what a ZeroMQ ROUTER or PUB socket is to its peers. It is not libzmq because that
/// keeps 30 to 60 KiB for each connection, and buffers a stranger's endless message whole. Here an idle connection
/// costs a few hundred bytes, and all of them together have a budget. One thread may use it at a time; nothing blocks.
class Listener {
 public:
  enum class Role { router, publisher };
  using PeerId = std::uint64_t;

  struct Request {
    PeerId peer;
    std::string payload;
  };

  Listener(Role role, const IpAddress& address, int port);

  /// Readable while attend() has something to do.
  int descriptor() const { return epoll_.get(); }
  /// Accepts, reads and writes for some of the connections that are ready. Returns a router's whole requests.
  std::vector<Request> attend();

  /// A peer that has gone gets nothing.
  void reply(PeerId peer, std::string_view payload);
  /// To every subscriber that keeps up.
  void publish(std::string_view payload);
  /// Under each of the sorted `topics`, to its subscribers.
  void publish(const Strings& topics, std::string_view payload);

 private:
  using Bytes = std::shared_ptr<const std::string>;

  struct Connection {
    enum class Stage { greeting, handshake, between_messages, after_delimiter };

    PeerId id = 0;
    os::Descriptor socket;
    double accepted = 0;
    Stage stage = Stage::greeting;
    bool is_broken = false;
    std::string input{};  // the start of a frame
    std::list<Bytes> output{};
    std::size_t sent = 0;  // of the first of `output`
    std::size_t queued_bytes = 0;
    std::size_t charged_bytes = 0;  // what `held_bytes_` has for it
    Strings subscriptions{};
  };

  void accept_connections();
  void read(Connection& connection, std::vector<Request>& requests);
  void take_frames(Connection& connection, std::string_view& input, std::vector<Request>& requests);
  void take_frame(Connection& connection, const zmtp::Frame& frame, std::vector<Request>& requests);
  void send(Connection& connection, const Bytes& bytes);
  void flush(Connection& connection);
  void write_queued(Connection& connection);
  void watch(const Connection& connection, int operation) const;
  void charge(Connection& connection);
  void give_up(Connection& connection, std::string_view reason);
  void close_unwanted();

  const Role role_;
  const Bytes opening_;
  os::Descriptor listening_;
  os::Descriptor epoll_;
  os::Descriptor spare_;  // given up for a moment to turn a peer away when no descriptor is left
  std::unordered_map<PeerId, Connection> connections_;
  std::vector<PeerId> broken_;
  PeerId last_id_ = 0;
  std::size_t held_bytes_ = 0;
  double next_sweep_ = 0;
  std::vector<char> buffer_;
};

}  // namespace brine::wire
