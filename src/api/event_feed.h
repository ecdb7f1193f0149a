#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "client/client.h"
#include "os/events.h"

namespace brine::api {

/// An event, written once for all streams. Each form of it lies inside the one before.
class WrittenEvent {
 public:
  explicit WrittenEvent(const Event& event);

  /// As one chunk of an HTTP body.
  std::string_view chunk() const { return text_; }
  /// The lines "tag:" and "data:", and an empty one.
  std::string_view lines() const { return from(lines_start_, 0); }
  std::string_view data_line() const { return from(data_start_, 0); }
  std::string_view json() const;

 private:
  std::string_view from(std::size_t start, std::size_t dropped) const;

  std::string text_;
  std::size_t lines_start_ = 0;
  std::size_t data_start_ = 0;
};
using WrittenEvents = std::vector<std::shared_ptr<const WrittenEvent>>;

class EventFeed;

/// One stream's place in the feed.
class Subscription {
 public:
  Subscription(EventFeed& feed, const client::LoggedIn& login);
  Subscription(const Subscription&) = delete;
  Subscription& operator=(const Subscription&) = delete;
  ~Subscription();

  /// The next events, up to `bytes` but at least one if any waits. Nothing once the stream must end: its token has
  /// lapsed, or it has fallen so far behind that it would miss some.
  std::optional<WrittenEvents> take(std::size_t bytes);

  bool has_ended() const;

 private:
  friend class EventFeed;

  bool must_end() const;

  EventFeed& feed_;
  const std::string token_;
  const double expire_;
  std::uint64_t next_ = 0;  // the number of the event that it gets next
  bool is_revoked_ = false;
};

/// The master's events, for any number of streams: one connection, and one bounded backlog in which each stream has
/// only a place. It starts with the first stream, and outlasts a restart of the master. Threads may share it.
class EventFeed {
 public:
  explicit EventFeed(config::Config config) : config_(std::move(config)) {}
  ~EventFeed() { stop(); }

  /// `notify` is called on any thread when a take() may have something new. Set it before the first stream.
  void on_news(std::function<void()> notify) { notify_ = std::move(notify); }
  /// No event that is fired after this is missed. Throws client::Busy when there are too many streams.
  std::shared_ptr<Subscription> subscribe(const client::LoggedIn& login);
  /// Ends the streams of these tokens.
  void revoke(const Strings& tokens);
  std::size_t stream_count() const;
  /// Ends its thread, after which no event is added.
  void stop();

 private:
  friend class Subscription;

  client::Client listen() const;
  void run(client::Client first);
  void relay(client::Client& master);
  void add(const Event& event);
  void tidy(client::Client& master);
  void drop_oldest();

  const config::Config config_;
  std::function<void()> notify_ = [] {};
  os::Wakeup stop_;
  std::mutex start_mutex_;
  std::thread thread_;

  mutable std::mutex mutex_;
  std::set<Subscription*> subscriptions_;
  std::deque<std::shared_ptr<const WrittenEvent>> backlog_;
  std::uint64_t first_ = 0;  // the number of its oldest
  std::size_t bytes_ = 0;
};

}  // namespace brine::api
