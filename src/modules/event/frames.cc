#include "modules/event/frames.h"

#define MSGPACK_NO_BOOST
#include <msgpack/null_visitor.hpp>
#include <msgpack/unpack.hpp>

#include "base/error.h"
#include "base/text.h"
#include "formats/msgpack.h"
#include "os/clock.h"

namespace brine::modules {
namespace {

constexpr std::string_view tag_end = "\n\n";
constexpr std::size_t length_size = 4;
constexpr std::size_t max_values_in_frame = 100;
constexpr std::size_t max_values_in_data = 4'000'000;

/// No length that is allowed starts with such a byte.
bool starts_small_map(char byte) { return (static_cast<unsigned char>(byte) & 0xf0U) == 0x80U; }

/// Passes over a frame, which is a few values however long its body is.
class Measurer : public msgpack::null_visitor {
 public:
  bool start_array_item() { return count(); }
  bool start_map_key() { return count(); }
  [[noreturn]] static void parse_error(std::size_t /*parsed*/, std::size_t /*at*/) { throw Error("it is not msgpack"); }

 private:
  bool count() {
    if (++values_ > max_values_in_frame) throw Error("it is not a frame of Salt's");
    return true;
  }

  std::size_t values_ = 0;
};

Event read_frame(std::string_view frame) {
  const Value message = formats::parse_msgpack(frame, formats::MsgpackDialect::typed, max_values_in_frame);
  const std::string_view body = message["body"].as_string();
  const std::size_t end = body.find(tag_end);
  if (end == 0 || end == std::string_view::npos || !is_utf8(body.substr(0, end))) throw Error("it has no tag");
  Value data =
      formats::parse_msgpack(body.substr(end + tag_end.size()), formats::MsgpackDialect::typed, max_values_in_data);
  if (!data.is_dict()) throw Error("its data is not a dictionary");
  return {std::string(body.substr(0, end)), std::move(data)};
}

}  // namespace

std::string event_frame(std::string_view tag, std::string_view packed_data) {
  std::string body(tag);
  body.append(tag_end).append(packed_data);
  return formats::write_msgpack(Dict{{"head", Dict()}, {"body", Value::bytes(std::move(body))}},
                                formats::MsgpackDialect::typed);
}

std::string event_stamp() { return os::format_time(os::unix_time(), "%Y-%m-%dT%H:%M:%S.%f+00:00", os::Zone::utc); }

void EventFrames::feed(std::string_view bytes) {
  input_.erase(0, std::exchange(taken_, 0));
  input_ += bytes;
}

std::optional<Event> EventFrames::next() {
  const std::string_view rest = std::string_view(input_).substr(taken_);
  if (rest.size() < length_size) return std::nullopt;
  std::size_t start = 0;
  std::size_t size = 0;
  bool is_whole = false;
  if (starts_small_map(rest.front())) {
    Measurer measurer;
    is_whole = msgpack::parse(rest.data(), rest.size(), size, measurer);
    if (!is_whole) size = rest.size();
  } else {
    for (; start < length_size; ++start) size = size << 8U | static_cast<unsigned char>(rest[start]);
    is_whole = rest.size() - start >= size;
  }
  if (size > max_frame_size_) throw Error("it takes more than {} bytes", max_frame_size_);
  if (!is_whole) return std::nullopt;
  taken_ += start + size;
  return read_frame(rest.substr(start, size));
}

}  // namespace brine::modules
