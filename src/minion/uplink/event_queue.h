#pragma once

#include <deque>
#include <set>

#include "minion/uplink/uplink.h"

namespace brine::minion {

/// Events on their way to a master, within a bound. An uplink has one request of them at a time, so that a flood never
/// stands between a job's return and the master.
class EventQueue {
 public:
  explicit EventQueue(const config::Config& config) : timeout_seconds_(config.number("request_channel_timeout")) {}

  /// `event` has `tag` and `data`.
  void add(const Value& event);
  bool is_empty() const { return packed_.empty(); }
  void send_through(Uplink& uplink);

 private:
  const double timeout_seconds_;
  std::deque<std::string> packed_;
  std::size_t bytes_ = 0;
  bool is_overflowing_ = false;
  std::set<const Uplink*> busy_;
};

}  // namespace brine::minion
