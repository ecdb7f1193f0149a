#include "wire/socket.h"

#include <zmq.h>

#include <cerrno>
#include <cstdint>
#include <cstring>

#include "base/error.h"
#include "base/shared_library.h"
#include "os/events.h"
#include "wire/cipher.h"

namespace brine::wire {
namespace {

/// It brings a dozen other libraries, which a masterless salt-call has no use for.
const SharedLibrary& libzmq() {
  static const SharedLibrary library("libzmq.so.5");
  return library;
}

BRINE_IMPORT_ON_FIRST_USE(libzmq, zmq_close);
BRINE_IMPORT_ON_FIRST_USE(libzmq, zmq_connect);
BRINE_IMPORT_ON_FIRST_USE(libzmq, zmq_ctx_new);
BRINE_IMPORT_ON_FIRST_USE(libzmq, zmq_ctx_set);
BRINE_IMPORT_ON_FIRST_USE(libzmq, zmq_ctx_term);
BRINE_IMPORT_ON_FIRST_USE(libzmq, zmq_getsockopt);
BRINE_IMPORT_ON_FIRST_USE(libzmq, zmq_msg_close);
BRINE_IMPORT_ON_FIRST_USE(libzmq, zmq_msg_data);
BRINE_IMPORT_ON_FIRST_USE(libzmq, zmq_msg_init);
BRINE_IMPORT_ON_FIRST_USE(libzmq, zmq_msg_more);
BRINE_IMPORT_ON_FIRST_USE(libzmq, zmq_msg_recv);
BRINE_IMPORT_ON_FIRST_USE(libzmq, zmq_msg_size);
BRINE_IMPORT_ON_FIRST_USE(libzmq, zmq_poll);
BRINE_IMPORT_ON_FIRST_USE(libzmq, zmq_send);
BRINE_IMPORT_ON_FIRST_USE(libzmq, zmq_setsockopt);
BRINE_IMPORT_ON_FIRST_USE(libzmq, zmq_socket);
BRINE_IMPORT_ON_FIRST_USE(libzmq, zmq_socket_monitor);
BRINE_IMPORT_ON_FIRST_USE(libzmq, zmq_strerror);

constexpr int max_sockets = 1 << 15;

void check(int status, std::string_view action) {
  if (status < 0) throw Error("Cannot {}: {}", action, zmq_strerror(errno));
}

int zmq_type(Socket::Kind kind) {
  switch (kind) {
    case Socket::Kind::request:
      return ZMQ_REQ;
    case Socket::Kind::subscriber:
      return ZMQ_SUB;
    case Socket::Kind::monitor:
      break;
  }
  return ZMQ_PAIR;
}

void end_context(void* context) {
  while (zmq_ctx_term(context) != 0 && errno == EINTR) {
  }
}

}  // namespace

std::string endpoint(const IpAddress& address, int port) {
  return address.v6 ? fmt::format("tcp://[{}]:{}", address.str(), port)
                    : fmt::format("tcp://{}:{}", address.str(), port);
}

Network::Network() : context_(zmq_ctx_new(), &end_context) {
  check(context_ ? zmq_ctx_set(context_.get(), ZMQ_MAX_SOCKETS, max_sockets) : -1, "start ZeroMQ");
}

template <class T>
void Socket::set(int option, T value) {
  check(zmq_setsockopt(socket_.get(), option, &value, sizeof value), "set up a socket");
}

Socket::Socket(const Network& network, Kind kind)
    : socket_(zmq_socket(network.context_.get(), zmq_type(kind)), zmq_close) {
  check(socket_ ? 0 : -1, "create a socket");
  set(ZMQ_LINGER, 0);
  set(ZMQ_TCP_KEEPALIVE, 1);
  set(ZMQ_TCP_KEEPALIVE_IDLE, keepalive_idle_seconds);
}

void Socket::connect(const std::string& endpoint) {
  set(ZMQ_IPV6, static_cast<int>(endpoint.find('[') != std::string::npos));
  check(zmq_connect(socket_.get(), endpoint.c_str()), "connect to " + endpoint);
}

void Socket::subscribe(std::string_view prefix) {
  check(zmq_setsockopt(socket_.get(), ZMQ_SUBSCRIBE, prefix.data(), prefix.size()), "subscribe");
}

void Socket::set_heartbeat(double interval_seconds) {
  set(ZMQ_HEARTBEAT_IVL, os::poll_milliseconds(interval_seconds));
  set(ZMQ_HEARTBEAT_TIMEOUT, os::poll_milliseconds(3 * interval_seconds));
}

void Socket::set_reconnection(double first_seconds, double longest_seconds) {
  set(ZMQ_RECONNECT_IVL, os::poll_milliseconds(first_seconds));
  set(ZMQ_RECONNECT_IVL_MAX, os::poll_milliseconds(longest_seconds));
}

Socket Socket::monitor(const Network& network) {
  const std::string address = "inproc://" + make_nonce();
  check(zmq_socket_monitor(socket_.get(), address.c_str(), ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_DISCONNECTED),
        "monitor a socket");
  Socket reader(network, Kind::monitor);
  reader.connect(address);
  return reader;
}

void Socket::end_monitoring() { zmq_socket_monitor(socket_.get(), nullptr, 0); }

int Socket::descriptor() const {
  int number = -1;
  std::size_t size = sizeof number;
  check(zmq_getsockopt(socket_.get(), ZMQ_FD, &number, &size), "watch a socket");
  return number;
}

void Socket::send(const std::vector<std::string_view>& frames) {
  for (std::size_t index = 0; index < frames.size(); ++index) {
    const int flags = ZMQ_DONTWAIT | (index + 1 < frames.size() ? ZMQ_SNDMORE : 0);
    while (zmq_send(socket_.get(), frames[index].data(), frames[index].size(), flags) < 0) {
      if (errno == EAGAIN) return;
      if (errno != EINTR) check(-1, "send a message");
    }
  }
}

std::vector<std::string> Socket::receive() {
  std::vector<std::string> frames;
  zmq_msg_t frame;
  zmq_msg_init(&frame);
  const std::unique_ptr<zmq_msg_t, int (*)(zmq_msg_t*)> owner(&frame, zmq_msg_close);
  for (bool more = true; more;) {
    if (zmq_msg_recv(&frame, socket_.get(), ZMQ_DONTWAIT) < 0) {
      if (errno == EINTR) continue;
      if (errno == EAGAIN) break;
      check(-1, "receive a message");
    }
    frames.emplace_back(static_cast<char*>(zmq_msg_data(&frame)), zmq_msg_size(&frame));
    more = zmq_msg_more(&frame) != 0;
  }
  return frames;
}

std::optional<Socket::Connection> Socket::take_connection_change() {
  const std::vector<std::string> frames = receive();
  std::uint16_t event = 0;
  if (frames.empty() || frames[0].size() < sizeof event) return std::nullopt;
  std::memcpy(&event, frames[0].data(), sizeof event);
  return event == ZMQ_EVENT_DISCONNECTED ? Connection::lost : Connection::made;
}

std::vector<bool> Socket::wait(const std::vector<Socket*>& sockets, const std::vector<int>& descriptors,
                               std::optional<double> seconds) {
  std::vector<zmq_pollitem_t> items;
  for (const int descriptor : descriptors) items.push_back({nullptr, descriptor, ZMQ_POLLIN, 0});
  for (Socket* socket : sockets) items.push_back({socket->socket_.get(), 0, ZMQ_POLLIN, 0});
  const int status = zmq_poll(items.data(), static_cast<int>(items.size()), os::poll_milliseconds(seconds));
  if (errno != EINTR) check(status, "wait for a socket");
  std::vector<bool> ready;
  for (std::size_t index = 0; index < descriptors.size(); ++index) ready.push_back(items[index].revents != 0);
  return ready;
}

}  // namespace brine::wire
