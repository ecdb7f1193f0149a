#include "master/channel/gate.h"

#include <poll.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <list>
#include <thread>

#include "base/error.h"
#include "base/log.h"
#include "os/clock.h"
#include "os/events.h"

namespace brine::master {
namespace {

using wire::channel::Kind;
using wire::channel::Link;

constexpr unsigned most_lanes = 8;
/// A handshake holds tens of kilobytes, and a socket that waits for its turn next to nothing.
constexpr std::size_t handshakes_in_a_lane = 256;
constexpr double patience_seconds = 30;
/// Whoever stalls must not keep the others out for long. Only the time in which the lane has nothing to do counts, or a
/// master that is slow itself would drop every handshake half way.
constexpr double patience_under_load_seconds = 2;

bool has_hung_up(const os::Descriptor& socket) {
  pollfd entry{socket.get(), POLLRDHUP, 0};
  return ::poll(&entry, 1, 0) == 1;
}

}  // namespace

class Gate::Lane {
 public:
  Lane(const Gate& gate, wire::channel::TlsContext context) : gate_(gate), context_(std::move(context)) {}

  ~Lane() {
    stopping_ = true;
    wakeup_.ring();
    thread_.join();
  }

  void add(os::Descriptor socket) {
    const std::lock_guard lock(mutex_);
    if (waiting_.empty()) wakeup_.ring();
    waiting_.push_back(std::move(socket));
  }

 private:
  struct Visitor {
    std::shared_ptr<Link> link;
    double since;
    double idle_seconds_before;  // the lane's
    bool has_shaken_hands = false;
    bool was_introduced = false;
  };

  void run() {
    while (!stopping_) {
      try {
        turn();
      } catch (const std::exception& error) {
        log::error("The private channel failed on a new connection: {}", describe(error));
      }
    }
  }

  void turn() {
    const bool is_under_load = !let_in();
    const auto patience_left = [&](const Visitor& visitor, double now) {
      const double usual = visitor.since + patience_seconds - now;
      if (!is_under_load) return usual;
      return std::min(usual, visitor.idle_seconds_before + patience_under_load_seconds - idle_seconds_);
    };
    std::vector<int> readers{wakeup_.descriptor()};
    std::vector<int> writers;
    for (const Visitor& visitor : visitors_) {
      readers.push_back(visitor.link->descriptor());
      if (visitor.link->has_output()) writers.push_back(visitor.link->descriptor());
    }
    const double start = os::monotonic_time();
    const auto seconds = visitors_.empty() ? std::nullopt : std::optional(patience_left(visitors_.front(), start));
    const std::vector<bool> ready = os::wait_ready(readers, writers, seconds);
    if (ready[0]) wakeup_.clear();

    const double now = os::monotonic_time();
    idle_seconds_ += now - start;
    std::size_t index = 0;
    visitors_.remove_if([&](Visitor& visitor) {
      const bool has_work = ready[++index] || visitor.link->has_output();
      return (has_work && is_done_with(visitor)) || patience_left(visitor, now) <= 0;
    });
  }

  /// False when some are left waiting.
  bool let_in() {
    while (true) {
      os::Descriptor socket;
      {
        const std::lock_guard lock(mutex_);
        if (waiting_.empty() || visitors_.size() == handshakes_in_a_lane) return waiting_.empty();
        socket = std::move(waiting_.front());
        waiting_.pop_front();
      }
      if (has_hung_up(socket)) continue;
      visitors_.push_back({std::make_shared<Link>(wire::channel::TlsStream(context_, std::move(socket))),
                           os::monotonic_time(), idle_seconds_});
    }
  }

  bool is_done_with(Visitor& visitor) const {
    try {
      return attend(visitor);
    } catch (const Error& error) {
      log::debug("Dropped a new connection of the private channel: {}", error.message());
      return true;
    }
  }

  bool attend(Visitor& visitor) const {
    Link& link = *visitor.link;
    visitor.has_shaken_hands = visitor.has_shaken_hands || link.tls().shake_hands();
    if (!visitor.has_shaken_hands) return false;
    std::vector<wire::channel::Message> messages;
    link.read(wire::channel::max_greeting_size, messages);
    for (const wire::channel::Message& message : messages) {
      const Value content = wire::channel::read_content(message);
      if (message.kind == Kind::hello) {
        gate_.admit_(visitor.link, content);
        return true;
      }
      if (message.kind != Kind::introduction || std::exchange(visitor.was_introduced, true)) {
        throw Error("it did not say hello");
      }
      link.send(Kind::introduction, introduction(content));
    }
    link.write();
    return false;
  }

  Dict introduction(const Value& question) const {
    const wire::MasterIdentity& identity = gate_.identity_;
    Dict answer{{"pub_key", identity.keys.public_pem}};
    const wire::Hash hash = wire::parse_signing_name(question["sig_algo"].str()).value_or(wire::Hash::sha1);
    if (identity.key_signature) answer.set("pub_sig", identity.key_signature(hash));
    return answer;
  }

  const Gate& gate_;
  const wire::channel::TlsContext context_;
  std::mutex mutex_;
  std::deque<os::Descriptor> waiting_;
  std::list<Visitor> visitors_;  // the oldest first
  double idle_seconds_ = 0;
  os::Wakeup wakeup_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_{[this] { run(); }};
};

Gate::Gate(const wire::MasterIdentity& identity, Admit admit) : identity_(identity), admit_(std::move(admit)) {}

Gate::~Gate() = default;

void Gate::take(os::Descriptor socket) {
  if (lanes_.empty()) {
    const auto context = wire::channel::TlsContext::for_master(identity_.keys.key);
    const unsigned count = std::clamp(std::thread::hardware_concurrency(), 1U, most_lanes);
    while (lanes_.size() < count) lanes_.push_back(std::make_unique<Lane>(*this, context));
  }
  lanes_[taken_++ % lanes_.size()]->add(std::move(socket));
}

}  // namespace brine::master
