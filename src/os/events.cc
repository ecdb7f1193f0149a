#include "os/events.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cmath>
#include <csignal>

namespace brine::os {
namespace {

std::atomic<int> signal_pipe = -1;

void note_signal(int number) {
  const int saved_errno = errno;
  const auto byte = static_cast<unsigned char>(number);
  [[maybe_unused]] const auto written = ::write(signal_pipe, &byte, 1);  // a full pipe wakes the reader as well
  errno = saved_errno;
}

void set_action(int number, void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART | SA_NOCLDSTOP;
  ::sigaction(number, &action, nullptr);
}

}  // namespace

int poll_milliseconds(std::optional<double> seconds) {
  constexpr double longest = 1e9;
  return seconds ? static_cast<int>(std::clamp(std::ceil(*seconds * 1000), 0.0, longest)) : -1;
}

std::vector<bool> wait_readable(const std::vector<int>& descriptors, std::optional<double> seconds) {
  return wait_ready(descriptors, {}, seconds);
}

std::vector<bool> wait_ready(const std::vector<int>& readers, const std::vector<int>& writers,
                             std::optional<double> seconds) {
  std::vector<pollfd> entries;
  for (const int descriptor : readers) entries.push_back({descriptor, POLLIN, 0});
  for (const int descriptor : writers) entries.push_back({descriptor, POLLOUT, 0});
  if (::poll(entries.data(), entries.size(), poll_milliseconds(seconds)) < 0 && errno != EINTR) {
    throw_errno("wait for", "input");
  }
  entries.resize(readers.size());
  std::vector<bool> ready;
  for (const pollfd& entry : entries) ready.push_back(entry.revents != 0);
  return ready;
}

Wakeup::Wakeup() : counter_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!counter_) throw_errno("create", "an event counter");
}

void Wakeup::ring() const { ::eventfd_write(counter_.get(), 1); }

void Wakeup::clear() const {
  eventfd_t rings = 0;
  ::eventfd_read(counter_.get(), &rings);
}

Signals::Signals(std::initializer_list<int> numbers) : numbers_(numbers) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) throw_errno("create", "a pipe");
  reader_ = Descriptor(ends[0]);
  writer_ = Descriptor(ends[1]);
  signal_pipe = writer_.get();
  for (const int number : numbers_) set_action(number, &note_signal);
}

Signals::~Signals() { restore(); }

void Signals::restore() const {
  for (const int number : numbers_) set_action(number, SIG_DFL);
}

std::optional<int> Signals::take() const {
  unsigned char number = 0;
  if (::read(reader_.get(), &number, 1) != 1) return std::nullopt;
  return number;
}

FolderWatch::FolderWatch(const std::vector<std::string>& folders) : queue_(::inotify_init1(IN_CLOEXEC | IN_NONBLOCK)) {
  if (!queue_) throw_errno("watch", "folders (see fs.inotify.max_user_instances)");
  for (const std::string& folder : folders) {
    if (::inotify_add_watch(queue_.get(), folder.c_str(), IN_CLOSE_WRITE | IN_MOVE | IN_DELETE) < 0) {
      throw_errno("watch", folder);
    }
  }
}

std::optional<std::vector<std::string>> FolderWatch::take() const {
  std::vector<std::string> names;
  bool overflowed = false;
  alignas(inotify_event) std::array<char, 4096> buffer;
  for (ssize_t size = 0; (size = ::read(queue_.get(), buffer.data(), buffer.size())) > 0;) {
    for (const char* next = buffer.data(); next < buffer.data() + size;) {
      const auto* event = reinterpret_cast<const inotify_event*>(next);
      overflowed = overflowed || (event->mask & IN_Q_OVERFLOW) != 0;
      if (event->len > 0) names.emplace_back(event->name);
      next += sizeof(inotify_event) + event->len;
    }
  }
  if (overflowed) return std::nullopt;
  return names;
}

}  // namespace brine::os
