#include "wire/socket.h"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <utility>

#include "base/chance.h"
#include "base/error.h"
#include "base/log.h"
#include "os/clock.h"
#include "os/events.h"
#include "os/sockets.h"

namespace brine::wire {
namespace {

constexpr double handshake_seconds = 30;
/// An address that stays silent must leave time for the next, within one `auth_timeout`.
constexpr double handshake_seconds_among_several = 2;
constexpr int missed_heartbeats = 3;
/// Beyond these it stops reading, and the master's own limits take over.
constexpr std::size_t max_inbox_messages = 1000;
constexpr std::size_t max_inbox_bytes = max_frame_size;
/// A topic or a delimiter, and the payload.
constexpr std::size_t max_message_frames = 2;
constexpr std::size_t max_changes = 16;
constexpr std::size_t reads_in_a_turn = 64;

bool is_temporary(int error) { return error == EAGAIN || error == EINTR; }

}  // namespace

Socket::Socket(Kind kind, std::vector<Endpoint> endpoints, SocketOptions options)
    : kind_(kind), endpoints_(std::move(endpoints)), options_(std::move(options)) {
  connect();
}

void Socket::connect() {
  stage_ = Stage::greeting;
  try {
    socket_ = endpoint().dial();
  } catch (const Error& error) {
    log::debug("{}", error.message());
    return drop_connection();
  }
  output_ = zmtp::opening(kind_ == Kind::request ? "REQ" : "SUB");
  const bool has_untried = failures_ + 1 < endpoints_.size();
  due_ = os::monotonic_time() + (has_untried ? handshake_seconds_among_several : handshake_seconds);
}

void Socket::drop_connection() {
  const bool was_open = std::exchange(stage_, Stage::pausing) == Stage::open;
  socket_.close();
  output_ = input_ = std::string();
  written_ = 0;
  unfinished_.clear();
  if (was_open) {
    changes_.push_back(Connection::lost);
    if (changes_.size() > max_changes) changes_.erase(changes_.begin(), changes_.begin() + 2);
  } else {
    current_ = (current_ + 1) % endpoints_.size();
    ++failures_;
  }
  const std::size_t rounds = failures_ / endpoints_.size();
  const double usual = options_.first_pause_seconds * std::exp2(std::max(static_cast<double>(rounds) - 1, 0.0));
  // By chance, so that a fleet does not come back all at once.
  const double pause = std::min(usual, options_.longest_pause_seconds) + options_.first_pause_seconds * random_share();
  due_ = os::monotonic_time() + (failures_ % endpoints_.size() == 0 ? pause : 0);
}

void Socket::request(std::string_view payload) {
  // A connection that the master closed while it was idle must not swallow this.
  advance();
  if (stage_ == Stage::pausing && failures_ == 0) due_ = 0;
  inbox_.clear();
  inbox_bytes_ = 0;
  unsent_request_ = zmtp::write_frame(payload).insert(0, zmtp::write_frame("", true));
  advance();
}

void Socket::advance() {
  if (stage_ == Stage::pausing && os::monotonic_time() >= due_) connect();
  write();
  read();
  keep_time();
  write();
}

void Socket::write() {
  if (stage_ == Stage::open && !leaves_for_channel_ && !unsent_request_.empty())
    output_ += std::exchange(unsent_request_, {});
  while (socket_ && written_ < output_.size()) {
    const ssize_t size = ::send(socket_.get(), output_.data() + written_, output_.size() - written_, MSG_NOSIGNAL);
    if (size < 0) return is_temporary(errno) ? void() : drop_connection();
    written_ += size;
  }
  std::string().swap(output_);
  written_ = 0;
}

bool Socket::has_room() const { return inbox_.size() < max_inbox_messages && inbox_bytes_ < max_inbox_bytes; }

void Socket::read() {
  std::array<char, 1 << 16> buffer;
  for (std::size_t count = 0; socket_ && has_room() && count < reads_in_a_turn; ++count) {
    const ssize_t size = ::recv(socket_.get(), buffer.data(), buffer.size(), 0);
    if (size < 0 && is_temporary(errno)) return;
    if (size <= 0) return drop_connection();
    unanswered_pings_ = 0;
    input_.append(buffer.data(), size);
    try {
      take_frames();
    } catch (const Error& error) {
      log::debug("Dropped the connection to {}: {}", endpoint().str(), error.message());
      drop_connection();
    }
  }
}

void Socket::take_frames() {
  std::string_view input = input_;
  if (stage_ == Stage::greeting) {
    if (!zmtp::is_greeting(input.substr(0, zmtp::greeting_size))) throw Error("it does not speak ZMTP 3");
    if (input.size() < zmtp::greeting_size) return;
    peer_knows_heartbeats_ = zmtp::knows_heartbeats(input);
    input.remove_prefix(zmtp::greeting_size);
    stage_ = Stage::handshake;
  }
  while (const auto frame = zmtp::take_frame(input, max_frame_size)) take_frame(*frame);
  if (input.size() != input_.size()) std::string(input).swap(input_);
}

void Socket::take_frame(const zmtp::Frame& frame) {
  if (stage_ == Stage::handshake) {
    const auto properties = frame.command("READY");
    if (!properties) throw Error("it did not start with READY");
    leaves_for_channel_ = options_.prefers_channel && zmtp::offers_channel(*properties);
    stage_ = Stage::open;
    failures_ = 0;
    due_ = os::monotonic_time() + options_.heartbeat_seconds;
    // The form of ZMTP 3.0, which later versions understand too.
    for (const std::string& topic : options_.topics) output_ += zmtp::write_frame('\1' + topic);
    changes_.push_back(Connection::made);
  } else if (const auto ping = frame.command("PING")) {
    if (output_.empty()) output_ = zmtp::answer_ping(*ping);
  } else if (!frame.is_command) {
    if (unfinished_.size() == max_message_frames) throw Error("a message has more than {} frames", max_message_frames);
    unfinished_.emplace_back(frame.body);
    if (frame.more) return;
    if (kind_ == Kind::request) unfinished_.erase(unfinished_.begin(), unfinished_.end() - 1);
    inbox_bytes_ += unfinished_.back().size();
    inbox_.push_back(std::exchange(unfinished_, {}));
  }
}

void Socket::keep_time() {
  const double now = os::monotonic_time();
  if (stage_ == Stage::pausing || now < wake_time().value_or(INFINITY)) return;
  if (stage_ != Stage::open || unanswered_pings_ == missed_heartbeats) return drop_connection();
  if (has_room()) ++unanswered_pings_;  // otherwise the answers are not being read
  output_ += zmtp::write_ping();
  due_ = now + options_.heartbeat_seconds;
}

std::optional<double> Socket::wake_time() const {
  const bool beats = options_.heartbeat_seconds > 0 && peer_knows_heartbeats_;
  return stage_ != Stage::open || beats ? std::optional(due_) : std::nullopt;
}

Socket::Message Socket::receive() {
  if (inbox_.empty()) advance();
  if (inbox_.empty()) return {};
  Message message = std::move(inbox_.front());
  inbox_.pop_front();
  inbox_bytes_ -= message.back().size();
  return message;
}

std::optional<Socket::Connection> Socket::take_connection_change() {
  if (changes_.empty()) return std::nullopt;
  const Connection change = changes_.front();
  changes_.pop_front();
  return change;
}

std::vector<bool> Socket::wait(const std::vector<Socket*>& sockets, std::vector<int> descriptors,
                               std::optional<double> seconds, std::vector<int> writers) {
  const std::size_t count = descriptors.size();
  for (const Socket* socket : sockets) {
    if (socket->has_room()) descriptors.push_back(socket->descriptor());
    if (!socket->output_.empty()) writers.push_back(socket->descriptor());
    if (const auto time = socket->wake_time())
      seconds = std::min(seconds.value_or(INFINITY), *time - os::monotonic_time());
  }
  std::vector<bool> ready = os::wait_ready(descriptors, writers, seconds);
  ready.resize(count);
  return ready;
}

Socket::Message Socket::await_message(double seconds) {
  const double deadline = os::monotonic_time() + seconds;
  Message message = receive();
  for (; message.empty() && !leaves_for_channel_ && os::monotonic_time() < deadline; message = receive()) {
    wait({this}, {}, deadline - os::monotonic_time());
  }
  return message;
}

}  // namespace brine::wire
