// Reads each input as a stream of the private channel, whole and in two parts, and writes its messages out again.

#include <cstdint>
#include <cstdlib>
#include <set>
#include <tuple>

#include "base/error.h"
#include "wire/channel/link.h"
#include "wire/master_side.h"

namespace brine::wire::channel {
namespace {

using Seen = std::multiset<std::tuple<Kind, std::uint32_t, std::string>>;

Seen read(std::string_view stream, std::size_t cut, std::vector<Message>& messages) {
  Receiver receiver;
  try {
    receiver.feed(stream.substr(0, cut), max_greeting_size, messages);
    receiver.feed(stream.substr(cut), max_greeting_size, messages);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): what came before it counts
  }
  Seen seen;
  for (const Message& message : messages) seen.emplace(message.kind, message.number, message.body);
  return seen;
}

void check(std::string_view stream, std::size_t cut) {
  std::vector<Message> messages;
  std::vector<Message> again;
  if (read(stream, 0, messages) != read(stream, cut, again)) std::abort();
  for (const Message& message : messages) {
    Sender sender;
    sender.add(message.kind, message.number, make_body(message.body));
    std::string written;
    while (!sender.is_empty()) written += sender.take_record();
    again.clear();
    if (read(written, 0, again) != Seen{{message.kind, message.number, message.body}}) std::abort();
    try {
      message.kind == Kind::request ? void(read_channel_request("id", message.body)) : void(read_content(message));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): any other exception is a finding
    }
  }
}

}  // namespace
}  // namespace brine::wire::channel

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  const std::string stream(data + 1, data + size);
  brine::wire::channel::check(stream, stream.size() * data[0] / UINT8_MAX);
  return 0;
}
