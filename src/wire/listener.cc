#include "wire/listener.h"

#include <netinet/in.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "os/clock.h"
#include "os/sockets.h"
#include "wire/channel/tls.h"
#include "wire/endpoint.h"

namespace brine::wire {
namespace {

constexpr int listen_backlog = 8192;
constexpr int sweeps_in_patience = 6;
constexpr std::size_t events_in_a_turn = 64;
constexpr std::size_t read_size = 128 << 10;
/// A minion has one request under way on a connection. Whoever sends more must not keep the others waiting.
constexpr std::size_t frames_in_a_turn = 16;
/// More than a stranger can make the master answer.
constexpr std::size_t least_bulk_size = 256 << 10;
/// As Salt's `pub_hwm`: a subscriber that is further behind misses publications.
constexpr std::size_t max_queued_messages = 1000;
/// All that a peer has to say apart from requests is its handshake, heartbeats and topics.
constexpr std::size_t max_small_frame_size = 1024;
constexpr std::size_t max_subscriptions = 8;
constexpr Listener::PeerId listening_id = 0;
constexpr Listener::PeerId timer_id = 1;

os::Descriptor listen_tcp(const IpAddress& address, int port) {
  // Accepted connections inherit its options.
  os::Descriptor listening = os::open_tcp_socket(address.v6);
  const auto check = [&](int status) {
    if (status < 0) os::throw_errno("listen on", Endpoint{address, port}.str());
  };
  const auto set = [&](int level, int option, int value) {
    check(setsockopt(listening.get(), level, option, &value, sizeof value));
  };
  check(listening.get());
  set(SOL_SOCKET, SO_REUSEADDR, 1);
  if (address.v6) set(IPPROTO_IPV6, IPV6_V6ONLY, 0);
  const os::TcpAddress place(address, port);
  check(bind(listening.get(), place.get(), place.size));
  check(listen(listening.get(), listen_backlog));
  return listening;
}

os::Descriptor ticking_every(double seconds) {
  os::Descriptor timer(timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC));
  const timespec period{static_cast<time_t>(seconds), static_cast<long>(std::fmod(seconds, 1) * 1e9)};
  const itimerspec setting{period, period};
  if (timerfd_settime(timer.get(), 0, &setting, nullptr) != 0) os::throw_errno("start", "a timer");
  return timer;
}

/// The kernel gives out the lowest free number, so refusing the high ones keeps them for other work.
bool is_reserved(int descriptor, std::size_t reserved) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<rlim_t>(descriptor) >= limit.rlim_cur - std::min<rlim_t>(reserved, limit.rlim_cur / 2);
}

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

Listener::Listener(Role role, const IpAddress& address, int port, const ListenerLimits& limits,
                   ChannelTaker take_channel)
    : role_(role),
      limits_(limits),
      take_channel_(std::move(take_channel)),
      opening_(shared(zmtp::opening(role == Role::router ? "ROUTER" : "PUB", take_channel_ != nullptr))),
      listening_(listen_tcp(address, port)),
      timer_(ticking_every(limits.patience_seconds / sweeps_in_patience)),
      epoll_(epoll_create1(EPOLL_CLOEXEC)),
      last_id_(timer_id),
      buffer_(read_size) {
  if (!watch(EPOLL_CTL_ADD, listening_.get(), listening_id, EPOLLIN) ||
      !watch(EPOLL_CTL_ADD, timer_.get(), timer_id, EPOLLIN)) {
    os::throw_errno("watch", Endpoint{address, port}.str());
  }
}

bool Listener::watch(int operation, int descriptor, PeerId id, std::uint32_t events) const {
  epoll_event event{.events = events, .data = {.u64 = id}};
  return epoll_ctl(epoll_.get(), operation, descriptor, &event) == 0;
}

std::vector<Listener::Request> Listener::attend() {
  now_ = os::monotonic_time();
  std::vector<Request> requests;
  std::array<epoll_event, events_in_a_turn> events{};
  const int count = epoll_wait(epoll_.get(), events.data(), events.size(), 0);
  for (int number = 0; number < count; ++number) {
    const PeerId id = events[number].data.u64;
    if (id == listening_id) {
      accept_connections();
    } else if (id == timer_id) {
      sweep();
    } else {
      Connection& connection = connections_.at(id);
      if (connection.stage == Connection::Stage::unheard) greet(connection);
      write_queued(connection);
      // A peer that does not take its answers is not listened to.
      const bool is_heard = connection.stage != Connection::Stage::unheard && connection.output.empty();
      if (is_heard && !connection.is_broken) read(connection, requests);
      settle(connection);
    }
  }
  close_unwanted();
  return requests;
}

void Listener::accept_connections() {
  for (std::size_t count = 0; count < events_in_a_turn; ++count) {
    os::Descriptor socket(accept4(listening_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!socket) {
      // The waiting peer would keep the port readable and this thread spinning, so the port rests until the next sweep.
      if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
        watch(EPOLL_CTL_MOD, listening_.get(), listening_id, 0);
      }
      return;
    }
    const PeerId id = ++last_id_;
    if (is_reserved(socket.get(), limits_.reserved_descriptors) || !watch(EPOLL_CTL_ADD, socket.get(), id, EPOLLIN)) {
      ++turned_away_;
      continue;
    }
    Connection& connection = connections_.emplace(id, Connection{id, std::move(socket), now_}).first->second;
    take_channel_ ? void(connection.stage = Connection::Stage::unheard) : send(connection, opening_);
  }
}

/// A port that has two protocols waits for the peer to show which it speaks. Both have the peer speak at once.
void Listener::greet(Connection& connection) {
  char first = 0;
  const ssize_t size = recv(connection.socket.get(), &first, 1, MSG_PEEK);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return;
  if (size <= 0) return give_up(connection, "");
  if (first != channel::tls_first_byte) {
    connection.stage = Connection::Stage::greeting;
    return send(connection, opening_);
  }
  watch(EPOLL_CTL_DEL, connection.socket.get(), connection.id, 0);
  give_up(connection, "");
  take_channel_(std::move(connection.socket));
}

void Listener::read(Connection& connection, std::vector<Request>& requests) {
  std::string_view input;
  if (!connection.has_more_frames) {
    const ssize_t size = recv(connection.socket.get(), buffer_.data(), buffer_.size(), 0);
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) return;
    if (size <= 0) return give_up(connection, "");
    input = {buffer_.data(), static_cast<std::size_t>(size)};
  }

  // Most reads hold whole frames, which are then never copied into the connection.
  const bool continues = !connection.input.empty();
  if (continues) input = connection.input.append(input);
  try {
    take_frames(connection, input, requests);
  } catch (const Error& error) {
    return give_up(connection, error.message());
  }
  if (!continues || input.size() != connection.input.size()) std::string(input).swap(connection.input);
  note_progress(connection);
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
  connection.has_more_frames = false;
  for (std::size_t count = 0; count < frames_in_a_turn; ++count) {
    const auto frame = zmtp::take_frame(input, limit());
    if (!frame) return;
    take_frame(connection, *frame, requests);
  }
  connection.has_more_frames = !input.empty();
}

void Listener::take_frame(Connection& connection, const zmtp::Frame& frame, std::vector<Request>& requests) {
  using Stage = Connection::Stage;
  if (connection.stage == Stage::handshake) {
    if (!frame.command("READY")) throw Error("it did not start with READY");
    connection.stage = Stage::between_messages;
  } else if (const auto ping = frame.command("PING")) {
    // Whatever is waiting to be sent shows just as well that this end is alive.
    if (connection.output.empty()) send(connection, shared(zmtp::answer_ping(*ping)));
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
  now_ = os::monotonic_time();
  send(found->second, shared(zmtp::write_frame(payload).insert(0, zmtp::write_frame("", true))));
  close_unwanted();
}

bool Listener::keeps_up(const Connection& subscriber) const {
  return subscriber.output.size() < max_queued_messages && subscriber.queued_bytes < limits_.held_bytes;
}

void Listener::publish(std::string_view payload) {
  now_ = os::monotonic_time();
  const Bytes message = shared(zmtp::write_frame(payload));
  const auto is_wanted = [&](const std::string& prefix) { return payload.starts_with(prefix); };
  for (auto& [id, connection] : connections_) {
    const Strings& prefixes = connection.subscriptions;
    if (keeps_up(connection) && std::any_of(prefixes.begin(), prefixes.end(), is_wanted)) send(connection, message);
  }
  close_unwanted();
}

void Listener::publish(const Strings& topics, std::string_view payload) {
  now_ = os::monotonic_time();
  const Bytes body = shared(zmtp::write_frame(payload));
  for (auto& [id, connection] : connections_) {
    for (const std::string& prefix : connection.subscriptions) {
      for (auto topic = std::lower_bound(topics.begin(), topics.end(), prefix);
           topic != topics.end() && topic->starts_with(prefix) && keeps_up(connection); ++topic) {
        send(connection, shared(zmtp::write_frame(*topic, true)));
        send(connection, body);
      }
    }
  }
  close_unwanted();
}

Strings Listener::subscriber_addresses() const {
  Strings addresses;
  for (const auto& [id, connection] : connections_) {
    const auto address = connection.subscriptions.empty() ? std::nullopt : os::address_of_peer(connection.socket);
    if (address) addresses.push_back(address->str());
  }
  return addresses;
}

void Listener::send(Connection& connection, const Bytes& bytes) {
  if (connection.is_broken) return;
  const bool is_waiting = !connection.output.empty();
  connection.output.push_back(bytes);
  connection.queued_bytes += bytes->size();
  if (!is_waiting) {
    note_progress(connection);  // its patience starts now
    write_queued(connection);
  }
  settle(connection);
}

void Listener::write_queued(Connection& connection) {
  while (!connection.output.empty() && !connection.is_broken) {
    const std::string_view rest = std::string_view(*connection.output.front()).substr(connection.sent);
    const ssize_t size = ::send(connection.socket.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (size < 0) return errno == EAGAIN || errno == EINTR ? void() : give_up(connection, "");
    connection.sent += size;
    note_progress(connection);
    if (static_cast<std::size_t>(size) < rest.size()) return;
    connection.queued_bytes -= std::exchange(connection.sent, 0);
    connection.output.pop_front();
  }
}

void Listener::note_progress(Connection& connection) const {
  if (connection.stage > Connection::Stage::handshake) connection.last_progress = now_;
}

/// Brings the accounts and the epoll up to date with a connection.
void Listener::settle(Connection& connection) {
  // Left-over frames wait for room too: a socket nearly always has it, which gives them a turn like any other.
  const bool awaits_room = !connection.output.empty() || connection.has_more_frames;
  if (std::exchange(connection.awaits_room, awaits_room) != awaits_room &&
      !watch(EPOLL_CTL_MOD, connection.socket.get(), connection.id, awaits_room ? EPOLLOUT : EPOLLIN)) {
    give_up(connection, "it cannot be watched");
  }
  if (connection.is_broken) return;  // give_up() has closed its accounts
  // A publication is shared by all who wait for it, so only a router's output counts.
  const std::size_t unsent = role_ == Role::router ? connection.queued_bytes : 0;
  const std::size_t held = connection.input.size() + unsent;
  const std::size_t bulk = unsent >= least_bulk_size ? unsent : 0;
  if (connection.charged_bytes == 0) connection.holding_since = now_;
  held_bytes_ = held_bytes_ + held - std::exchange(connection.charged_bytes, held);
  bulk_bytes_ = bulk_bytes_ + bulk - std::exchange(connection.charged_bulk_bytes, bulk);
}

/// It is closed later, because a caller further up may still refer to it.
void Listener::give_up(Connection& connection, std::string_view reason) {
  if (std::exchange(connection.is_broken, true)) return;
  if (!reason.empty()) log::debug("Dropped a connection: {}", reason);
  held_bytes_ -= std::exchange(connection.charged_bytes, 0);
  bulk_bytes_ -= std::exchange(connection.charged_bulk_bytes, 0);
  broken_.push_back(connection.id);
}

double Listener::patience_with(const Connection& connection) const {
  if (role_ == Role::publisher && !connection.output.empty()) return limits_.subscriber_patience_seconds;
  // Other minions wait meanwhile.
  if (connection.charged_bulk_bytes > 0 && is_congested()) return limits_.patience_seconds / sweeps_in_patience;
  return limits_.patience_seconds;
}

void Listener::sweep() {
  std::uint64_t ticks = 0;
  if (::read(timer_.get(), &ticks, sizeof ticks) < 0) return;
  watch(EPOLL_CTL_MOD, listening_.get(), listening_id, EPOLLIN);
  for (auto& [id, connection] : connections_) {
    const bool is_between_messages =
        connection.stage == Connection::Stage::between_messages && connection.input.empty();
    if (is_between_messages && connection.output.empty()) continue;
    write_queued(connection);  // a slow peer makes room long before the epoll says so
    if (now_ - connection.last_progress > patience_with(connection)) give_up(connection, "it has stalled");
    settle(connection);
  }
  if (turned_away_ > 0) {
    log::warning("{} connections were turned away, because too few open files are left",
                 std::exchange(turned_away_, 0));
  }
  if (evicted_ > 0) {
    log::warning("{} connections were closed, because unfinished messages held more than {} MiB",
                 std::exchange(evicted_, 0), limits_.held_bytes >> 20U);
  }
}

void Listener::close_unwanted() {
  const auto burden = [this](const auto& entry) {
    constexpr double instant = 0.001;
    return static_cast<double>(entry.second.charged_bytes) * (now_ - entry.second.holding_since + instant);
  };
  const auto is_lighter = [&](const auto& left, const auto& right) { return burden(left) < burden(right); };
  for (; held_bytes_ > limits_.held_bytes; ++evicted_) {
    give_up(std::max_element(connections_.begin(), connections_.end(), is_lighter)->second, "");
  }
  for (const PeerId id : std::exchange(broken_, {})) {
    // Closing is not enough while a forked child has the socket too.
    watch(EPOLL_CTL_DEL, connections_.at(id).socket.get(), id, 0);
    connections_.erase(id);
  }
}

}  // namespace brine::wire
