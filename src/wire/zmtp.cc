#include "wire/zmtp.h"

#include <algorithm>
#include <cstdint>

#include "base/error.h"

namespace brine::wire::zmtp {
namespace {

constexpr unsigned more_flag = 1;
constexpr unsigned long_flag = 2;
constexpr unsigned command_flag = 4;

// Where a greeting has its parts.
constexpr std::size_t signature_end = 9;
constexpr std::size_t major_version = 10;
constexpr std::size_t minor_version = 11;
constexpr std::size_t mechanism = 12;
constexpr std::string_view null_mechanism("NULL\0", 5);

// The parts of a PING.
constexpr std::size_t time_to_live_size = 2;
constexpr std::size_t max_ping_context_size = 16;

std::string big_endian(std::uint64_t number, int size) {
  std::string bytes;
  for (int byte = size - 1; byte >= 0; --byte) bytes += static_cast<char>(number >> (8 * byte));
  return bytes;
}

std::string short_text(std::string_view text) { return big_endian(text.size(), 1).append(text); }

std::string property(std::string_view name, std::string_view value) {
  return (short_text(name) + big_endian(value.size(), 4)).append(value);
}

std::string channel_offer() { return property("X-Brine-Channel", "1"); }

std::string with_header(unsigned flags, std::string_view body) {
  const bool is_long = body.size() > UINT8_MAX;
  return (big_endian(flags | (is_long ? long_flag : 0), 1) + big_endian(body.size(), is_long ? 8 : 1)).append(body);
}

}  // namespace

std::string opening(std::string_view socket_type, bool offers_channel) {
  std::string greeting(greeting_size, '\0');
  greeting[0] = '\xff';
  greeting[signature_end] = '\x7f';
  greeting[major_version] = 3;
  greeting[minor_version] = 1;
  greeting.replace(mechanism, null_mechanism.size(), null_mechanism);
  return greeting +
         write_command("READY", property("Socket-Type", socket_type) + (offers_channel ? channel_offer() : ""));
}

bool offers_channel(std::string_view properties) { return properties.find(channel_offer()) != std::string_view::npos; }

bool is_greeting(std::string_view start) {
  if (!start.empty() && start[0] != '\xff') return false;
  if (start.size() > signature_end && (start[signature_end] & 1) == 0) return false;
  if (start.size() > major_version && start[major_version] < 3) return false;
  return start.size() < greeting_size || start.substr(mechanism).starts_with(null_mechanism);
}

bool knows_heartbeats(std::string_view greeting) { return greeting[major_version] > 3 || greeting[minor_version] >= 1; }

std::optional<std::string_view> Frame::command(std::string_view name) const {
  if (!is_command || !body.starts_with(short_text(name))) return std::nullopt;
  return body.substr(1 + name.size());
}

std::optional<Frame> take_frame(std::string_view& input, std::size_t limit) {
  if (input.empty()) return std::nullopt;
  const unsigned flags = static_cast<unsigned char>(input[0]);
  if (flags > (more_flag | long_flag | command_flag)) throw Error("a frame has unknown flags");
  const std::size_t header_size = (flags & long_flag) != 0 ? 9 : 2;
  if (input.size() < header_size) return std::nullopt;
  std::uint64_t size = 0;
  for (const unsigned char byte : input.substr(1, header_size - 1)) size = size << 8 | byte;
  if (size > limit) throw Error("a frame is longer than {} bytes", limit);
  if (input.size() - header_size < size) return std::nullopt;
  const Frame frame{input.substr(header_size, size), (flags & more_flag) != 0, (flags & command_flag) != 0};
  input.remove_prefix(header_size + size);
  return frame;
}

std::string write_frame(std::string_view body, bool more) { return with_header(more ? more_flag : 0, body); }

std::string write_command(std::string_view name, std::string_view data) {
  return with_header(command_flag, short_text(name).append(data));
}

std::string write_ping() { return write_command("PING", std::string(time_to_live_size, '\0')); }

std::string answer_ping(std::string_view ping) {
  return write_command("PONG", ping.substr(std::min(time_to_live_size, ping.size()), max_ping_context_size));
}

}  // namespace brine::wire::zmtp
