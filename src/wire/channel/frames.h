#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

/// The private channel between Brine's peers, which docs/channel.md specifies.
namespace brine::wire::channel {

enum class Kind : std::uint8_t {
  introduction = 1,
  hello = 2,
  verdict = 3,
  request = 4,
  answer = 5,
  busy = 6,
  job = 7,
  receipt = 8,
  ping = 9,
  pong = 10,
};

struct Message {
  Kind kind;
  std::uint32_t number = 0;  // pairs an answer with its request
  std::string body{};
};

/// A job's body is shared by all who wait for it.
using Body = std::shared_ptr<const std::string>;
Body make_body(std::string bytes);

inline constexpr std::size_t header_size = 8;
/// A frame fits in one record of TLS.
inline constexpr std::size_t record_size = 16384;
inline constexpr std::size_t max_unfinished_messages = 16;

/// Cuts messages into frames, which take turns, so that a long message holds up no other. Jobs keep their order.
class Sender {
 public:
  void add(Kind kind, std::uint32_t number, Body body);
  /// Whole frames, up to `record_size` bytes.
  std::string take_record();

  bool is_empty() const { return jobs_.empty() && others_.empty(); }
  std::size_t waiting_jobs() const { return jobs_.size(); }
  /// Of all that waits but jobs.
  std::size_t own_bytes() const { return own_bytes_; }

 private:
  struct Outgoing {
    Kind kind;
    std::uint32_t number;
    Body body;
    std::size_t sent = 0;
  };

  /// Returns whether that was its last.
  static bool append_frame(std::string& record, Outgoing& message);
  void append_other(std::string& record);

  std::list<Outgoing> jobs_;
  std::list<Outgoing> others_;
  std::size_t begun_others_ = 0;
  std::size_t own_bytes_ = 0;
  bool is_jobs_turn_ = true;
};

/// Puts messages together again. A kind that it does not know is handed on like any other.
class Receiver {
 public:
  /// Throws for a malformed frame, and as soon as the unfinished messages together are longer than `limit`.
  void feed(std::string_view bytes, std::size_t limit, std::vector<Message>& finished);
  std::size_t held_bytes() const { return partial_frame_.size() + unfinished_bytes_; }

 private:
  bool take_frame(std::string_view& input, std::size_t limit, std::vector<Message>& finished);

  std::string partial_frame_;
  std::list<Message> unfinished_;
  std::size_t unfinished_bytes_ = 0;
};

}  // namespace brine::wire::channel
