#include "minion/uplink/event_queue.h"

#include "base/log.h"
#include "formats/msgpack.h"

namespace brine::minion {
namespace {

constexpr std::size_t max_waiting_bytes = std::size_t{4} << 20;
constexpr std::size_t events_in_request = 500;
constexpr std::size_t bytes_in_request = 256 << 10;
constexpr std::int64_t tries = 3;

}  // namespace

void EventQueue::add(const Value& event) {
  bytes_ += packed_.emplace_back(formats::write_msgpack(event, formats::MsgpackDialect::typed)).size();
  for (; bytes_ > max_waiting_bytes; packed_.pop_front()) {
    bytes_ -= packed_.front().size();
    if (!std::exchange(is_overflowing_, true))
      log::warning("More than {} MiB of events wait for the master; the oldest are dropped", max_waiting_bytes >> 20);
  }
}

void EventQueue::send_through(Uplink& uplink) {
  if (packed_.empty() || !uplink.is_connected() || !busy_.insert(&uplink).second) return;
  List events;
  const std::size_t bytes_before = bytes_;
  for (; !packed_.empty() && events.size() < events_in_request && bytes_before - bytes_ < bytes_in_request;
       packed_.pop_front()) {
    bytes_ -= packed_.front().size();
    events.push_back(formats::parse_msgpack(packed_.front(), formats::MsgpackDialect::typed));
  }
  if (packed_.empty()) is_overflowing_ = false;
  const auto done = [this, &uplink, count = events.size()](const std::optional<Value>& answer) {
    busy_.erase(&uplink);
    if (!answer || *answer == "") log::warning("The master did not take {} events", count);
  };
  const Dict fields{{"events", std::move(events)}, {"pretag", nullptr}};
  uplink.send({"_minion_event", [fields] { return fields; }, done, timeout_seconds_, tries});
}

}  // namespace brine::minion
