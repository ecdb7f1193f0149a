#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "messages/event.h"

/// Events as they travel on Salt's sockets: the msgpack map {head, body}, whose body is the tag, two newlines and the
/// data in msgpack.
namespace brine::modules {

/// `packed_data` is in the typed dialect of msgpack.
std::string event_frame(std::string_view tag, std::string_view packed_data);

/// The time, as events have it under `_stamp`.
std::string event_stamp();

/// Cuts a stream into events. A frame may have its length before it in four bytes, as Salt 3008's writers send it.
class EventFrames {
 public:
  explicit EventFrames(std::size_t max_frame_size) : max_frame_size_(max_frame_size) {}

  void feed(std::string_view bytes);
  /// Nothing until a whole frame is there. Throws for one that is malformed or too large, which ends the stream.
  std::optional<Event> next();

 private:
  std::size_t max_frame_size_;
  std::string input_;
  std::size_t taken_ = 0;
};

}  // namespace brine::modules
