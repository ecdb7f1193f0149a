#include "master/channel/hub.h"

#include <sys/epoll.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/log.h"
#include "os/clock.h"

namespace brine::master {
namespace {

using wire::channel::Kind;

constexpr std::uint64_t wakeup_number = 0;
constexpr std::size_t events_in_a_turn = 256;
constexpr double sweep_seconds = 1;
/// Of unfinished requests and unsent answers, on all connections together.
constexpr std::size_t max_held_bytes = std::size_t{192} << 20;
/// While the hub is congested, other minions wait for whoever holds this much.
constexpr std::size_t least_bulk_size = 256 << 10;
constexpr double bulk_patience_seconds = 5;
constexpr std::size_t max_waiting_jobs = 1000;
constexpr std::size_t max_open_requests = 256;
/// Clones of one machine, and commands that run on it.
constexpr std::size_t max_connections_of_an_id = 256;

const wire::channel::Body& empty_body() {
  static const wire::channel::Body body = wire::channel::make_body("");
  return body;
}

}  // namespace

Hub::Hub() : epoll_(epoll_create1(EPOLL_CLOEXEC)) {
  epoll_event event{.events = EPOLLIN, .data = {.u64 = wakeup_number}};
  if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, wakeup_.descriptor(), &event) != 0)
    os::throw_errno("watch", "the channel");
}

Hub::~Hub() { stop(); }

void Hub::start(Hooks hooks) {
  hooks_ = std::move(hooks);
  thread_ = std::thread([this] { run(); });
}

void Hub::stop() {
  stopping_ = true;
  wakeup_.ring();
  if (thread_.joinable()) thread_.join();
}

void Hub::order(std::function<void()> work) {
  const std::lock_guard lock(orders_mutex_);
  if (orders_.empty()) wakeup_.ring();
  orders_.push_back(std::move(work));
}

void Hub::adopt(std::shared_ptr<wire::channel::Link> link, Caller caller, Value verdict,
                std::function<bool()> is_accepted) {
  link->send(Kind::verdict, verdict);
  order([this, link = std::move(link), caller = std::move(caller), is_accepted = std::move(is_accepted)] {
    if (is_accepted()) add({++last_number_, link, caller, now_, now_, now_});
  });
}

void Hub::answer(Route route, Kind kind, std::string body) {
  order([this, route, kind, body = wire::channel::make_body(std::move(body))] {
    const auto found = connections_.find(route.connection);
    if (found == connections_.end()) return;
    --found->second.open_requests;
    send(found->second, kind, route.number, body);
  });
}

void Hub::send_job(Strings ids, wire::channel::Body job) {
  order([this, ids = std::move(ids), job = std::move(job)] {
    for (const std::string& id : ids) {
      for (Connection* connection : connections_of(id)) {
        if (connection->caller.listener.empty()) continue;
        if (connection->link->sender().waiting_jobs() == max_waiting_jobs) give_up(*connection, "it takes no jobs");
        send(*connection, Kind::job, 0, job);
      }
    }
  });
}

void Hub::close(std::string id) {
  order([this, id = std::move(id)] {
    for (Connection* connection : connections_of(id)) {
      connection->link->send(Kind::verdict, Dict{{"verdict", "revoked"}});
      write(*connection);
      give_up(*connection, "its key is no longer accepted");
    }
  });
}

std::vector<Hub::Connection*> Hub::connections_of(const std::string& id) {
  std::vector<Connection*> found;
  for (auto [entry, end] = by_id_.equal_range(id); entry != end; ++entry) {
    if (!entry->second->is_broken) found.push_back(entry->second);
  }
  return found;
}

void Hub::run() {
  while (!stopping_) {
    try {
      turn();
    } catch (const std::exception& error) {
      log::error("The private channel failed on a connection: {}", describe(error));
    }
  }
}

void Hub::turn() {
  std::array<epoll_event, events_in_a_turn> events{};
  const int timeout = connections_.empty() ? -1 : os::poll_milliseconds(next_sweep_ - os::monotonic_time());
  const int count = epoll_wait(epoll_.get(), events.data(), events.size(), timeout);
  now_ = os::monotonic_time();

  // Orders come first: nothing more is read from a minion whose key has gone.
  std::vector<std::function<void()>> orders;
  {
    const std::lock_guard lock(orders_mutex_);
    if (!orders_.empty()) wakeup_.clear();
    orders.swap(orders_);
  }
  for (const auto& work : orders) work();

  for (int index = 0; index < count; ++index) {
    if (events[index].data.u64 == wakeup_number) continue;
    Connection& connection = connections_.at(events[index].data.u64);
    if ((events[index].events & ~EPOLLOUT) != 0) read(connection);
    write(connection);
  }
  if (now_ >= next_sweep_) sweep();
  close_unwanted();
}

bool Hub::watch(int operation, const Connection& connection) const {
  epoll_event event{.events = connection.awaits_room ? EPOLLIN | EPOLLOUT : EPOLLIN,
                    .data = {.u64 = connection.number}};
  return epoll_ctl(epoll_.get(), operation, connection.link->descriptor(), &event) == 0;
}

void Hub::add(Connection connection) {
  const std::vector<Connection*> others = connections_of(connection.caller.id);
  if (others.size() == max_connections_of_an_id)
    return log::debug("'{}' has too many connections", connection.caller.id);
  const bool listens = !connection.caller.listener.empty();
  for (Connection* other : others) {
    if (listens && other->caller.listener == connection.caller.listener) give_up(*other, "it has connected anew");
  }
  Connection& added = connections_.emplace(connection.number, std::move(connection)).first->second;
  by_id_.emplace(added.caller.id, &added);
  if (!watch(EPOLL_CTL_ADD, added)) give_up(added, "it cannot be watched");
  // Before the verdict is written, so that a minion which knows that it is connected is never reported as absent.
  if (listens) hooks_.on_listening(added.caller.id);
  write(added);
}

void Hub::read(Connection& connection) {
  if (connection.is_broken) return;
  std::vector<wire::channel::Message> messages;
  std::string failure;
  try {
    if (connection.link->read(wire::channel::max_messages_size, messages)) connection.last_heard = now_;
  } catch (const Error& error) {
    failure = error.message();
  }
  try {
    for (const wire::channel::Message& message : messages) take(connection, message);
  } catch (const Error& error) {
    failure = error.message();
  }
  if (!failure.empty()) give_up(connection, failure);
}

void Hub::take(Connection& connection, const wire::channel::Message& message) {
  if (message.kind == Kind::request) {
    if (++connection.open_requests > max_open_requests) throw Error("it has over {} requests open", max_open_requests);
    hooks_.on_request(connection.caller.id, {connection.number, message.number}, message.body);
  } else if (message.kind == Kind::receipt) {
    hooks_.on_receipt(connection.caller.id, wire::channel::read_content(message));
  } else if (message.kind == Kind::ping && !connection.link->has_output()) {
    // Whatever else waits to be sent shows just as well that this end is alive.
    if (now_ - connection.ticket_time > wire::channel::ticket_renewal_seconds) {
      connection.ticket_time = now_;
      connection.link->tls().renew_ticket();
    }
    send(connection, Kind::pong, 0, empty_body());
  }
}

void Hub::send(Connection& connection, Kind kind, std::uint32_t number, wire::channel::Body body) {
  if (!connection.link->has_output()) connection.last_progress = now_;  // its patience starts now
  connection.link->send(kind, number, std::move(body));
  write(connection);
}

/// Also brings the accounts and the epoll up to date with the connection.
void Hub::write(Connection& connection) {
  if (connection.is_broken) return;
  wire::channel::Link& link = *connection.link;
  try {
    if (link.write()) connection.last_progress = now_;
  } catch (const Error& error) {
    return give_up(connection, error.message());
  }
  input_bytes_ += link.receiver().held_bytes() - std::exchange(connection.charged_input, link.receiver().held_bytes());
  output_bytes_ += link.sender().own_bytes() - std::exchange(connection.charged_output, link.sender().own_bytes());
  if (std::exchange(connection.awaits_room, link.has_output()) != link.has_output() &&
      !watch(EPOLL_CTL_MOD, connection)) {
    give_up(connection, "it cannot be watched");
  }
}

/// It is closed later, because a caller further up may still refer to it.
void Hub::give_up(Connection& connection, std::string_view reason) {
  if (std::exchange(connection.is_broken, true)) return;
  log::debug("The connection of '{}' has ended: {}", connection.caller.id, reason);
  input_bytes_ -= std::exchange(connection.charged_input, 0);
  output_bytes_ -= std::exchange(connection.charged_output, 0);
  broken_.push_back(connection.number);
}

void Hub::sweep() {
  next_sweep_ = now_ + sweep_seconds;
  for (auto& [number, connection] : connections_) {
    // A connection that only asks is silent whenever its job is busy, and TCP's own keep-alives watch over it.
    const double patience = connection.caller.heartbeat_seconds * (wire::channel::missed_heartbeats + 1);
    const bool is_silent = !connection.caller.listener.empty() && now_ - connection.last_heard > patience;
    // A minion whose machine was too busy to be heard may have spoken by now.
    if (is_silent) read(connection);
    if (is_silent && now_ - connection.last_heard > patience) give_up(connection, "it is silent");
    if (!connection.awaits_room) continue;
    const bool holds_up_others = is_congested_ && connection.charged_output >= least_bulk_size;
    if (now_ - connection.last_progress > (holds_up_others ? bulk_patience_seconds : patience)) {
      give_up(connection, "it has stalled");
    }
  }
}

void Hub::close_unwanted() {
  const auto holds_less = [](const auto& left, const auto& right) {
    return left.second.charged_input + left.second.charged_output <
           right.second.charged_input + right.second.charged_output;
  };
  while (input_bytes_ + output_bytes_ > max_held_bytes) {
    Connection& largest = std::max_element(connections_.begin(), connections_.end(), holds_less)->second;
    log::warning("The connection of '{}' is closed, because unfinished messages hold more than {} MiB",
                 largest.caller.id, max_held_bytes >> 20U);
    give_up(largest, "it holds the most");
  }
  for (const std::uint64_t number : std::exchange(broken_, {})) {
    Connection& connection = connections_.at(number);
    const Caller caller = connection.caller;
    const double silent_seconds = now_ - connection.last_heard;
    watch(EPOLL_CTL_DEL, connection);  // closing is not enough while a child that is being started has the socket too
    const auto [first, end] = by_id_.equal_range(caller.id);
    by_id_.erase(std::find_if(first, end, [&](const auto& entry) { return entry.second == &connection; }));
    connections_.erase(number);
    const auto listens = [](const Connection* other) { return !other->caller.listener.empty(); };
    if (!caller.listener.empty() && std::ranges::none_of(connections_of(caller.id), listens)) {
      hooks_.on_gone(caller.id, silent_seconds);
    }
  }
  if (const bool is_congested = output_bytes_ > max_held_bytes / 2; is_congested != is_congested_) {
    is_congested_ = is_congested;
    hooks_.on_congestion(is_congested);
  }
}

}  // namespace brine::master
