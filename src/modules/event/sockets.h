#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "config/config.h"
#include "modules/event/frames.h"
#include "os/descriptor.h"

namespace brine::modules {

/// The two sockets of a daemon's bus, under Salt's names.
struct BusPaths {
  std::string readers;
  std::string writers;

  static BusPaths of_master(const std::string& sock_dir);
  static BusPaths of_minion(const std::string& sock_dir, const config::Config& config);
};

/// A daemon's end of them. It never waits: a reader that falls too far behind is disconnected.
class EventSockets {
 public:
  using Handler = std::function<void(Event)>;

  /// `on_event` gets what writers send. A daemon that cannot have the sockets logs that, and works without.
  EventSockets(const BusPaths& paths, unsigned mode_for_readers, Handler on_event);

  int descriptor() const { return poller_.get(); }
  /// Call it when descriptor() is readable.
  void advance();
  bool has_readers() const { return !readers_.empty(); }
  void publish(std::string_view tag, std::string_view packed_data);

 private:
  struct Reader {
    os::Descriptor socket;
    std::deque<std::shared_ptr<const std::string>> frames{};
    std::size_t sent = 0;  // of the first frame
    std::size_t waiting_bytes = 0;
    bool is_blocked = false;
  };

  struct Writer {
    os::Descriptor socket;
    EventFrames frames;
  };

  void watch(int operation, int descriptor, unsigned events) const;
  void accept_from(const os::Descriptor& listener);
  // These two return whether the connection stays.
  bool send_to(Reader& reader) const;
  bool receive_from(Writer& writer) const;
  void disconnect(int descriptor);

  const Handler on_event_;
  os::Descriptor poller_;
  os::Descriptor reader_listener_;
  os::Descriptor writer_listener_;
  std::map<int, Reader> readers_;
  std::map<int, Writer> writers_;
};

}  // namespace brine::modules
