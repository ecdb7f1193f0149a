#include "minion/local_requests.h"

#include <algorithm>

#include "base/log.h"
#include "os/clock.h"
#include "os/sockets.h"

namespace brine::minion {
namespace {

constexpr double patience_seconds = 60;
/// How soon the rest of a long answer is offered again.
constexpr double retry_seconds = 0.005;
constexpr std::size_t max_callers = 256;

}  // namespace

LocalRequests::LocalRequests(const std::string& path, Handler handler)
    : listener_(os::listen_unix(path, 0600)), handler_(std::move(handler)) {}

void LocalRequests::advance() {
  while (auto socket = callers_.size() < max_callers ? os::accept_connection(listener_) : std::nullopt) {
    callers_.push_back({wire::LocalChannel(std::move(*socket)), os::monotonic_time() + patience_seconds});
  }
  callers_.remove_if([this](Caller& caller) {
    try {
      return serve(caller) || os::monotonic_time() > caller.deadline;
    } catch (const Error& error) {
      log::debug("A job's request to the daemon was not answered: {}", error.message());
      return true;
    }
  });
}

bool LocalRequests::serve(Caller& caller) const {
  if (!caller.unsent) {
    const auto request = caller.channel.receive(0);
    if (!request) return false;
    caller.unsent = wire::LocalChannel::encode(answer(*request));
  }
  std::string_view rest = *caller.unsent;
  caller.channel.send_some(rest);
  caller.unsent->erase(0, caller.unsent->size() - rest.size());
  return caller.unsent->empty();
}

Value LocalRequests::answer(const Value& request) const {
  try {
    return Dict{{"reply", handler_(request)}};
  } catch (const Error& error) {
    return Dict{{"error", error.message()}};
  }
}

std::vector<int> LocalRequests::descriptors() const {
  std::vector<int> readers;
  if (callers_.size() < max_callers) readers.push_back(listener_.get());
  for (const Caller& caller : callers_) {
    if (!caller.unsent) readers.push_back(caller.channel.socket().get());
  }
  return readers;
}

std::optional<double> LocalRequests::seconds_to_wait() const {
  if (callers_.empty()) return std::nullopt;
  const bool is_writing = std::ranges::any_of(callers_, [](const Caller& caller) { return caller.unsent.has_value(); });
  return is_writing ? retry_seconds : callers_.front().deadline - os::monotonic_time();
}

}  // namespace brine::minion
