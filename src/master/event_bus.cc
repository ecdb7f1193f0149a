#include "master/event_bus.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"

namespace brine::master {
namespace {

constexpr std::size_t max_mailbox_bytes = std::size_t{32} << 20;
constexpr std::size_t max_mailbox_events = 200'000;

}  // namespace

SharedEvent PackedEvent::make(Event event) {
  event.data.edit_dict().set("_stamp", event_stamp());
  std::string packed = store::pack(event.data);
  packed.shrink_to_fit();
  return std::make_shared<const PackedEvent>(PackedEvent{std::move(event.tag), std::move(packed)});
}

bool Mailbox::put(const SharedEvent& event) {
  const std::lock_guard lock(mutex_);
  if (events_.size() >= max_mailbox_events || (bytes_ > max_mailbox_bytes && !event->packed.empty())) return false;
  if (events_.empty()) wakeup_.ring();
  bytes_ += event->packed.size();
  events_.push_back(event);
  return true;
}

SharedEvent Mailbox::take() {
  const std::lock_guard lock(mutex_);
  if (events_.empty()) return nullptr;
  SharedEvent event = std::move(events_.front());
  events_.pop_front();
  bytes_ -= event->packed.size();
  if (events_.empty()) wakeup_.clear();
  return event;
}

void EventBus::listen(Mailbox& mailbox, std::string tag_pattern, Scope scope) {
  const std::lock_guard lock(mutex_);
  listeners_.push_back({&mailbox, std::move(tag_pattern), scope});
}

void EventBus::listen_only(Mailbox& mailbox, const Strings& tag_patterns, Scope scope) {
  const std::lock_guard lock(mutex_);
  std::erase_if(listeners_, [&](const Listener& listener) { return listener.mailbox == &mailbox; });
  for (const std::string& pattern : tag_patterns) listeners_.push_back({&mailbox, pattern, scope});
}

void EventBus::follow(Mailbox& mailbox, const std::string& jid) {
  const std::lock_guard lock(mutex_);
  followers_.emplace(jid, &mailbox);
}

void EventBus::unfollow(Mailbox& mailbox, const std::string& jid) {
  const std::lock_guard lock(mutex_);
  std::erase_if(followers_, [&](const auto& entry) { return entry.first == jid && entry.second == &mailbox; });
}

void EventBus::forget(Mailbox& mailbox) {
  const std::lock_guard lock(mutex_);
  std::erase_if(followers_, [&](const auto& entry) { return entry.second == &mailbox; });
  std::erase_if(listeners_, [&](const Listener& listener) { return listener.mailbox == &mailbox; });
}

void EventBus::fire(Event happened) {
  const SharedEvent event = PackedEvent::make(std::move(happened));
  deliver(event, Scope::this_master);
  if (!recorder_.is_shared()) return;
  const auto announce = [&recorder = recorder_, event](store::Store& store) {
    recorder.announce(store, "event", {{"tag", event->tag}, {"data", Value::bytes(event->packed)}});
  };
  recorder_.submit({announce, event->packed.size()});
}

void EventBus::deliver(const SharedEvent& event, Scope reach) {
  const std::lock_guard lock(mutex_);
  const Mailbox* served = nullptr;  // its patterns stand together, and it gets an event once
  for (Listener& listener : listeners_) {
    if (listener.mailbox == served || listener.scope < reach || !glob_match(listener.pattern, event->tag)) continue;
    served = listener.mailbox;
    const bool overflowing = !listener.mailbox->put(event);
    if (overflowing && !listener.overflowing)
      log::warning("A listener for '{}' is too slow and misses events", listener.pattern);
    listener.overflowing = overflowing;
  }
}

void EventBus::deliver_return(const std::string& jid, const SharedEvent& event) {
  const std::lock_guard lock(mutex_);
  for (auto [entry, end] = followers_.equal_range(jid); entry != end; ++entry) {
    if (!entry->second->put(event))
      entry->second->put(std::make_shared<const PackedEvent>(PackedEvent{event->tag, ""}));
  }
}

bool EventBus::wants_return(const std::string& jid, const std::string& tag) {
  const std::lock_guard lock(mutex_);
  return followers_.contains(jid) || std::any_of(listeners_.begin(), listeners_.end(), [&](const Listener& listener) {
           return listener.scope == Scope::all_masters && glob_match(listener.pattern, tag);
         });
}

}  // namespace brine::master
