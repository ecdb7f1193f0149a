#include "wire/listener.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "os/clock.h"
#include "wire/socket.h"

namespace brine::wire {
namespace {

constexpr int listen_backlog = 8192;
constexpr int keepalive_idle_seconds = 300;
constexpr double handshake_seconds = 30;
constexpr std::size_t events_in_a_turn = 64;
constexpr std::size_t read_size = 128 << 10;
/// Of unfinished requests and unsent replies, on all connections together. Past it, the largest holder is dropped.
constexpr std::size_t max_held_bytes = std::size_t{192} << 20;
/// As Salt's `pub_hwm`: a subscriber that is further behind misses publications.
constexpr std::size_t max_queued_messages = 1000;
/// All that a peer has to say apart from requests is its handshake, heartbeats and topics.
constexpr std::size_t max_small_frame_size = 1024;
constexpr std::size_t max_subscriptions = 8;
constexpr Listener::PeerId listening_id = 0;

os::Descriptor listen_tcp(const IpAddress& address, int port) {
  os::Descriptor listening(socket(address.v6 ? AF_INET6 : AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const auto check = [&](int status) {
    if (status < 0) os::throw_errno("listen on", endpoint(address, port));
  };
  const auto set = [&](int level, int option, int value) {
    check(setsockopt(listening.get(), level, option, &value, sizeof value));
  };
  check(listening.get());
  set(SOL_SOCKET, SO_REUSEADDR, 1);
  // Accepted connections inherit these.
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, keepalive_idle_seconds);
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  if (address.v6) {
    set(IPPROTO_IPV6, IPV6_V6ONLY, 0);
    sockaddr_in6 place{.sin6_family = AF_INET6, .sin6_port = htons(port)};
    std::memcpy(&place.sin6_addr, address.bytes.data(), sizeof place.sin6_addr);
    check(bind(listening.get(), reinterpret_cast<sockaddr*>(&place), sizeof place));
  } else {
    sockaddr_in place{.sin_family = AF_INET, .sin_port = htons(port)};
    std::memcpy(&place.sin_addr, address.bytes.data(), sizeof place.sin_addr);
    check(bind(listening.get(), reinterpret_cast<sockaddr*>(&place), sizeof place));
  }
  check(listen(listening.get(), listen_backlog));
  return listening;
}

os::Descriptor open_spare() { return os::Descriptor(open("/dev/null", O_RDONLY | O_CLOEXEC)); }

std::shared_ptr<const std::string> shared(std::string bytes) {
  return std::make_shared<const std::string>(std::move(bytes));
}

/// ZMTP 3.1 subscribes with commands, and 3.0 with a message whose first byte is 1, or 0 to cancel.
void change_subscriptions(Strings& subscriptions, const zmtp::Frame& frame) {
  auto added = frame.command("SUBSCRIBE");
  auto removed = frame.command("CANCEL");
  if (!frame.is_command && frame.body.starts_with('\1')) added = frame.body.substr(1);
  if (!frame.is_command && frame.body.starts_with('\0')) removed = frame.body.substr(1);
  if (removed) std::erase(subscriptions, *removed);
  if (!added || contains(subscriptions, *added)) return;
  if (subscriptions.size() == max_subscriptions) throw Error("it has more than {} subscriptions", max_subscriptions);
  subscriptions.emplace_back(*added);
}

}  // namespace

Listener::Listener(Role role, const IpAddress& address, int port)
    : role_(role),
      opening_(shared(zmtp::opening(role == Role::router ? "ROUTER" : "PUB"))),
      listening_(listen_tcp(address, port)),
      epoll_(epoll_create1(EPOLL_CLOEXEC)),
      spare_(open_spare()),
      buffer_(read_size) {
  epoll_event event{.events = EPOLLIN, .data = {.u64 = listening_id}};
  if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, listening_.get(), &event) != 0)
    os::throw_errno("watch", endpoint(address, port));
}

std::vector<Listener::Request> Listener::attend() {
  std::vector<Request> requests;
  std::array<epoll_event, events_in_a_turn> events{};
  const int count = epoll_wait(epoll_.get(), events.data(), events.size(), 0);
  for (int number = 0; number < count; ++number) {
    const PeerId id = events[number].data.u64;
    if (id == listening_id) {
      accept_connections();
      continue;
    }
    Connection& connection = connections_.at(id);
    if ((events[number].events & EPOLLOUT) != 0) flush(connection);
    if (events[number].events != EPOLLOUT) read(connection, requests);
  }
  close_unwanted();
  return requests;
}

void Listener::accept_connections() {
  for (std::size_t count = 0; count < events_in_a_turn; ++count) {
    os::Descriptor socket(accept4(listening_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!socket) {
      if (errno != EMFILE && errno != ENFILE) return;
      // Left waiting, the peer would keep the port readable and this thread spinning.
      spare_.close();
      os::Descriptor(accept4(listening_.get(), nullptr, nullptr, SOCK_CLOEXEC)).close();
      spare_ = open_spare();
      return;
    }
    Connection accepted{++last_id_, std::move(socket), os::monotonic_time()};
    watch(accepted, EPOLL_CTL_ADD);
    send(connections_.emplace(last_id_, std::move(accepted)).first->second, opening_);
  }
}

void Listener::read(Connection& connection, std::vector<Request>& requests) {
  if (connection.is_broken) return;
  const ssize_t size = recv(connection.socket.get(), buffer_.data(), buffer_.size(), 0);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return;
  if (size <= 0) return give_up(connection, "");

  // Most reads hold whole frames, which are then never copied into the connection.
  std::string_view input(buffer_.data(), size);
  const bool continues = !connection.input.empty();
  if (continues) input = connection.input.append(input);
  try {
    take_frames(connection, input, requests);
  } catch (const Error& error) {
    return give_up(connection, error.message());
  }
  if (!continues || input.size() != connection.input.size()) std::string(input).swap(connection.input);
  charge(connection);
}

void Listener::take_frames(Connection& connection, std::string_view& input, std::vector<Request>& requests) {
  using Stage = Connection::Stage;
  if (connection.stage == Stage::greeting) {
    if (!zmtp::is_greeting(input.substr(0, zmtp::greeting_size))) throw Error("it does not speak ZMTP 3");
    if (input.size() < zmtp::greeting_size) return;
    input.remove_prefix(zmtp::greeting_size);
    connection.stage = Stage::handshake;
  }
  const auto limit = [&] { return connection.stage == Stage::after_delimiter ? max_frame_size : max_small_frame_size; };
  while (const auto frame = zmtp::take_frame(input, limit())) take_frame(connection, *frame, requests);
}

void Listener::take_frame(Connection& connection, const zmtp::Frame& frame, std::vector<Request>& requests) {
  using Stage = Connection::Stage;
  constexpr std::size_t time_to_live_size = 2;
  constexpr std::size_t max_ping_context_size = 16;
  if (connection.stage == Stage::handshake) {
    if (!frame.command("READY")) throw Error("it did not start with READY");
    connection.stage = Stage::between_messages;
  } else if (const auto ping = frame.command("PING")) {
    // Whatever is waiting to be sent shows just as well that this end is alive.
    if (!connection.output.empty() || ping->size() < time_to_live_size) return;
    send(connection, shared(zmtp::write_command("PONG", ping->substr(time_to_live_size, max_ping_context_size))));
  } else if (role_ == Role::publisher) {
    change_subscriptions(connection.subscriptions, frame);
  } else if (frame.is_command) {
    return;
  } else if (connection.stage == Stage::between_messages && frame.more && frame.body.empty()) {
    connection.stage = Stage::after_delimiter;
  } else if (connection.stage == Stage::after_delimiter && !frame.more) {
    connection.stage = Stage::between_messages;
    requests.push_back({connection.id, std::string(frame.body)});
  } else {
    throw Error("a request must be an empty frame and then one more");
  }
}

void Listener::reply(PeerId peer, std::string_view payload) {
  const auto found = connections_.find(peer);
  if (found == connections_.end()) return;
  send(found->second, shared(zmtp::write_frame(payload).insert(0, zmtp::write_frame("", true))));
  close_unwanted();
}

void Listener::publish(std::string_view payload) {
  const Bytes message = shared(zmtp::write_frame(payload));
  const auto is_wanted = [&](const std::string& prefix) { return payload.starts_with(prefix); };
  for (auto& [id, connection] : connections_) {
    if (std::any_of(connection.subscriptions.begin(), connection.subscriptions.end(), is_wanted))
      send(connection, message);
  }
  close_unwanted();
}

void Listener::publish(const Strings& topics, std::string_view payload) {
  const Bytes body = shared(zmtp::write_frame(payload));
  for (auto& [id, connection] : connections_) {
    for (const std::string& prefix : connection.subscriptions) {
      for (auto topic = std::lower_bound(topics.begin(), topics.end(), prefix);
           topic != topics.end() && topic->starts_with(prefix) && connection.output.size() + 2 <= max_queued_messages;
           ++topic) {
        send(connection, shared(zmtp::write_frame(*topic, true)));
        send(connection, body);
      }
    }
  }
  close_unwanted();
}

void Listener::send(Connection& connection, const Bytes& bytes) {
  if (connection.is_broken || connection.output.size() >= max_queued_messages) return;
  const bool is_waiting = !connection.output.empty();
  connection.output.push_back(bytes);
  connection.queued_bytes += bytes->size();
  if (!is_waiting) {
    write_queued(connection);
    if (!connection.output.empty()) watch(connection, EPOLL_CTL_MOD);
  }
  charge(connection);
}

void Listener::flush(Connection& connection) {
  write_queued(connection);
  if (connection.output.empty()) watch(connection, EPOLL_CTL_MOD);
  charge(connection);
}

void Listener::write_queued(Connection& connection) {
  while (!connection.output.empty() && !connection.is_broken) {
    const std::string_view rest = std::string_view(*connection.output.front()).substr(connection.sent);
    const ssize_t size = ::send(connection.socket.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (size < 0) return errno == EAGAIN || errno == EINTR ? void() : give_up(connection, "");
    connection.sent += size;
    if (static_cast<std::size_t>(size) < rest.size()) return;
    connection.queued_bytes -= std::exchange(connection.sent, 0);
    connection.output.pop_front();
  }
}

void Listener::watch(const Connection& connection, int operation) const {
  epoll_event event{.events = connection.output.empty() ? EPOLLIN : EPOLLIN | EPOLLOUT, .data = {.u64 = connection.id}};
  if (epoll_ctl(epoll_.get(), operation, connection.socket.get(), &event) != 0)
    os::throw_errno("watch", "a connection");
}

/// A publication is shared by all who wait for it, so only a router's output counts.
void Listener::charge(Connection& connection) {
  const std::size_t bytes =
      connection.is_broken ? 0 : connection.input.size() + (role_ == Role::router ? connection.queued_bytes : 0);
  held_bytes_ = held_bytes_ + bytes - std::exchange(connection.charged_bytes, bytes);
}

/// It is closed later, because a caller further up may still refer to it.
void Listener::give_up(Connection& connection, std::string_view reason) {
  if (std::exchange(connection.is_broken, true)) return;
  if (!reason.empty()) log::debug("Dropped a connection: {}", reason);
  charge(connection);
  broken_.push_back(connection.id);
}

void Listener::close_unwanted() {
  while (held_bytes_ > max_held_bytes) {
    const auto largest = std::max_element(
        connections_.begin(), connections_.end(),
        [](const auto& left, const auto& right) { return left.second.charged_bytes < right.second.charged_bytes; });
    give_up(largest->second, "it holds the most, and too much is held");
  }
  if (const double now = os::monotonic_time(); now >= next_sweep_) {
    next_sweep_ = now + handshake_seconds / 2;
    for (auto& [id, connection] : connections_) {
      const bool is_opening = connection.stage <= Connection::Stage::handshake;
      if (is_opening && now - connection.accepted > handshake_seconds) give_up(connection, "its handshake is overdue");
    }
  }
  for (const PeerId id : std::exchange(broken_, {})) {
    watch(connections_.at(id), EPOLL_CTL_DEL);  // closing is not enough while a forked child has the socket too
    connections_.erase(id);
  }
}

}  // namespace brine::wire
