#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "base/value.h"
#include "master/recorder.h"
#include "messages/event.h"
#include "modules/event/frames.h"
#include "os/events.h"

namespace brine::master {

/// An event that waits for its listeners, in a tenth of the memory that it takes as data.
struct PackedEvent {
  std::string tag;
  std::string packed;  // the data; empty for a return that found no room, and must be read from the store

  /// Adds `_stamp` to the data.
  static std::shared_ptr<const PackedEvent> make(Event event);
};
using SharedEvent = std::shared_ptr<const PackedEvent>;

/// The events that wait for one listener, within a bound.
class Mailbox {
 public:
  int descriptor() const { return wakeup_.descriptor(); }
  /// False when there is no room.
  bool put(const SharedEvent& event);
  /// Null when nothing waits.
  SharedEvent take();

 private:
  std::mutex mutex_;
  std::deque<SharedEvent> events_;
  std::size_t bytes_ = 0;
  os::Wakeup wakeup_;
};

using modules::event_stamp;

/// Hands events to those who listen, on this master and on the others. It never waits for a listener.
class EventBus {
 public:
  /// A reactor hears only its own master, so that it fires once for an event.
  enum class Scope { this_master, all_masters };

  explicit EventBus(Recorder& recorder) : recorder_(recorder) {}

  void listen(Mailbox& mailbox, std::string tag_pattern, Scope scope);
  /// In place of all that the mailbox listened for, with no moment between.
  void listen_only(Mailbox& mailbox, const Strings& tag_patterns, Scope scope);
  /// The mailbox gets each return of the job as it arrives, before it is durable, and perhaps more than once.
  void follow(Mailbox& mailbox, const std::string& jid);
  void unfollow(Mailbox& mailbox, const std::string& jid);
  /// Call it before the mailbox is destroyed.
  void forget(Mailbox& mailbox);

  void fire(Event happened);
  void fire(std::string tag, Dict data) { fire({std::move(tag), std::move(data)}); }
  /// To this master's listeners only. `reach` is all_masters for an event that another master fired.
  void deliver(const SharedEvent& event, Scope reach);
  void deliver_return(const std::string& jid, const SharedEvent& event);
  bool wants_return(const std::string& jid, const std::string& tag);

 private:
  struct Listener {
    Mailbox* mailbox;
    std::string pattern;
    Scope scope;
    bool overflowing = false;
  };

  Recorder& recorder_;
  std::mutex mutex_;
  std::vector<Listener> listeners_;
  std::multimap<std::string, Mailbox*> followers_;
};

}  // namespace brine::master
