#pragma once

#include <cstddef>
#include <string>
#include <string_view>

/// The protocol's constants, and its rules for ids and key texts.
namespace brine::wire {

inline constexpr int protocol_version = 3;
inline constexpr int oldest_protocol_version = 2;
/// The plain answer to any request that fails a check. It makes a minion sign in again.
inline constexpr std::string_view bad_load = "bad load";
/// What a minion's token holds.
inline constexpr std::string_view token_text = "salt";
/// The most values in the unauthenticated part of a frame, and in its sealed part.
inline constexpr std::size_t max_envelope_values = 1000;
inline constexpr std::size_t max_load_values = 2'000'000;

/// Whether `id` is safe as the name of a file that is not hidden, in a tag and in a log.
bool is_valid_id(std::string_view id);
/// Whether a minion's name for an environment is safe in a path, which `__env__` in the roots makes it part of.
bool is_valid_environment(std::string_view name);
/// Twenty digits, and perhaps "_" and a process id.
bool is_valid_jid(std::string_view jid);
/// The job id for this moment, above any that this process has made.
std::string make_jid();

/// Trimmed, with LF for every line end.
std::string clean_key(std::string_view pem);
bool same_key(std::string_view left, std::string_view right);
/// Whether `pem` is one PUBLIC KEY block and nothing else.
bool is_plain_key(std::string_view pem);
/// The topic of a minion's own publications under `zmq_filtering`.
std::string topic_of(std::string_view id);
inline constexpr std::string_view broadcast_topic = "broadcast";

}  // namespace brine::wire
