#include "modules/event/sockets.h"

#include <sys/epoll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <span>

#include "base/digest.h"
#include "base/error.h"
#include "base/log.h"
#include "os/path.h"
#include "os/sockets.h"

namespace brine::modules {
namespace {

constexpr std::size_t max_connections = 512;
constexpr std::size_t max_waiting_bytes = std::size_t{32} << 20;
constexpr std::size_t max_written_frame_size = std::size_t{16} << 20;
constexpr std::size_t read_size = 16 << 10;

BusPaths paths_of(const std::string& sock_dir, const std::string& stem) {
  return {os::join_path(sock_dir, stem + "_pub.ipc"), os::join_path(sock_dir, stem + "_pull.ipc")};
}

bool would_block() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

BusPaths BusPaths::of_master(const std::string& sock_dir) { return paths_of(sock_dir, "master_event"); }

BusPaths BusPaths::of_minion(const std::string& sock_dir, const config::Config& config) {
  constexpr std::size_t digits = 10;
  return paths_of(sock_dir,
                  "minion_event_" + hex_digest(config.text("hash_type"), config.text("id")).substr(0, digits));
}

EventSockets::EventSockets(const BusPaths& paths, unsigned mode_for_readers, Handler on_event)
    : on_event_(std::move(on_event)), poller_(::epoll_create1(EPOLL_CLOEXEC)) {
  try {
    reader_listener_ = os::listen_unix(paths.readers, mode_for_readers);
    watch(EPOLL_CTL_ADD, reader_listener_.get(), EPOLLIN);
    writer_listener_ = os::listen_unix(paths.writers, 0600);
    watch(EPOLL_CTL_ADD, writer_listener_.get(), EPOLLIN);
  } catch (const Error& error) {
    log::warning("Programs cannot reach the event bus: {}", error.message());
  }
}

void EventSockets::watch(int operation, int descriptor, unsigned events) const {
  epoll_event wanted{.events = events, .data = {.fd = descriptor}};
  if (::epoll_ctl(poller_.get(), operation, descriptor, &wanted) != 0) os::throw_errno("watch", "an event socket");
}

void EventSockets::advance() {
  std::array<epoll_event, 64> ready{};
  const int count = ::epoll_wait(poller_.get(), ready.data(), ready.size(), 0);
  const std::span happenings(ready.data(), std::max(count, 0));
  // Readers come first, so that one which connected before an event was written gets it.
  if (count > 0) accept_from(reader_listener_);
  for (const epoll_event& happened : happenings) {
    const int descriptor = happened.data.fd;
    if (const auto reader = readers_.find(descriptor); reader != readers_.end()) {
      if ((happened.events & (EPOLLHUP | EPOLLERR)) != 0 || !send_to(reader->second)) disconnect(descriptor);
    } else if (const auto writer = writers_.find(descriptor); writer != writers_.end()) {
      if (!receive_from(writer->second)) disconnect(descriptor);
    }
  }
  if (count > 0) accept_from(writer_listener_);
}

void EventSockets::accept_from(const os::Descriptor& listener) {
  while (auto socket = listener ? os::accept_connection(listener) : std::nullopt) {
    const int descriptor = socket->get();
    if (readers_.size() + writers_.size() >= max_connections) {
      log::warning("A program is turned away from the event bus, which has {} connections", max_connections);
    } else if (&listener == &reader_listener_) {
      watch(EPOLL_CTL_ADD, descriptor, 0);
      readers_.emplace(descriptor, Reader{std::move(*socket)});
    } else {
      watch(EPOLL_CTL_ADD, descriptor, EPOLLIN);
      writers_.emplace(descriptor, Writer{std::move(*socket), EventFrames(max_written_frame_size)});
    }
  }
}

bool EventSockets::send_to(Reader& reader) const {
  while (!reader.frames.empty()) {
    const std::string_view rest = std::string_view(*reader.frames.front()).substr(reader.sent);
    const ssize_t count = ::send(reader.socket.get(), rest.data(), rest.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count < 0 && !would_block()) return false;
    if (count < 0) break;
    reader.sent += count;
    reader.waiting_bytes -= count;
    if (count < std::ssize(rest)) continue;
    reader.frames.pop_front();
    reader.sent = 0;
  }
  const bool is_blocked = !reader.frames.empty();
  if (std::exchange(reader.is_blocked, is_blocked) != is_blocked)
    watch(EPOLL_CTL_MOD, reader.socket.get(), is_blocked ? unsigned{EPOLLOUT} : 0U);
  return true;
}

bool EventSockets::receive_from(Writer& writer) const {
  std::array<char, read_size> buffer;
  const ssize_t count = ::recv(writer.socket.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (count <= 0) return count < 0 && would_block();
  writer.frames.feed({buffer.data(), static_cast<std::size_t>(count)});
  try {
    while (auto event = writer.frames.next()) on_event_(std::move(*event));
  } catch (const Error& error) {
    log::warning("A program is disconnected from the event bus for what it wrote: {}", error.message());
    return false;
  }
  return true;
}

void EventSockets::disconnect(int descriptor) {
  watch(EPOLL_CTL_DEL, descriptor, 0);  // closing is not enough while a process that was just forked has it too
  readers_.erase(descriptor);
  writers_.erase(descriptor);
}

void EventSockets::publish(std::string_view tag, std::string_view packed_data) {
  if (readers_.empty()) return;
  const auto frame = std::make_shared<const std::string>(event_frame(tag, packed_data));
  std::vector<int> lost;
  for (auto& [descriptor, reader] : readers_) {
    if (reader.waiting_bytes > max_waiting_bytes) {
      log::warning("A reader of the event bus is disconnected, because it is {} MiB behind", max_waiting_bytes >> 20);
      lost.push_back(descriptor);
      continue;
    }
    reader.frames.push_back(frame);
    reader.waiting_bytes += frame->size();
    if (!reader.is_blocked && !send_to(reader)) lost.push_back(descriptor);
  }
  for (const int descriptor : lost) disconnect(descriptor);
}

}  // namespace brine::modules
