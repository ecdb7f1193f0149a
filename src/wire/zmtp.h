#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

/// The framing of ZMTP 3.1 with the NULL mechanism, which is all of ZeroMQ that Salt puts on the wire.
namespace brine::wire::zmtp {

inline constexpr std::size_t greeting_size = 64;

/// The greeting and the READY command of a socket of this type, such as "ROUTER".
std::string opening(std::string_view socket_type, bool offers_channel = false);
/// Whether the data of a READY says that this port has Brine's private channel too. ZeroMQ passes that over.
bool offers_channel(std::string_view properties);
/// Whether `start`, up to a whole greeting, can be that of a ZMTP 3 peer without security.
bool is_greeting(std::string_view start);
/// Whether the peer that sent this whole greeting speaks version 3.1, which brought heartbeats.
bool knows_heartbeats(std::string_view greeting);

struct Frame {
  std::string_view body;
  bool more = false;
  bool is_command = false;

  /// What follows the name, if this is that command.
  std::optional<std::string_view> command(std::string_view name) const;
};

/// Takes one frame off the front of `input`; nothing while it is incomplete. Throws as soon as its header is malformed
/// or declares more than `limit` bytes.
std::optional<Frame> take_frame(std::string_view& input, std::size_t limit);

std::string write_frame(std::string_view body, bool more = false);
std::string write_command(std::string_view name, std::string_view data);
std::string write_ping();
/// `ping` is the data of that command.
std::string answer_ping(std::string_view ping);

}  // namespace brine::wire::zmtp
