#include "wire/channel/link.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>

#include "formats/msgpack.h"
#include "wire/names.h"

namespace brine::wire::channel {
namespace {

constexpr int records_in_a_turn = 16;
/// What the kernel holds and has not sent cannot be overtaken any more, so it is given little at a time.
constexpr int most_unsent_bytes = 128 << 10;

}  // namespace

Link::Link(TlsStream stream) : stream_(std::move(stream)) {
  setsockopt(descriptor(), IPPROTO_TCP, TCP_NOTSENT_LOWAT, &most_unsent_bytes, sizeof most_unsent_bytes);
}

void Link::send(Kind kind, const Value& content) {
  send(kind, 0, make_body(content.is_none() ? "" : formats::write_msgpack(content)));
}

bool Link::write() {
  int count = 0;
  for (; count < records_in_a_turn && !(record_.empty() && sender_.is_empty()); ++count) {
    if (record_.empty()) record_ = sender_.take_record();
    if (!stream_.write(record_)) break;
    std::string().swap(record_);
  }
  return count > 0;
}

bool Link::read(std::size_t limit, std::vector<Message>& messages) {
  std::array<char, record_size> buffer;
  int count = 0;
  for (; count < records_in_a_turn || stream_.has_read_ahead(); ++count) {
    const std::size_t size = stream_.read(buffer);
    if (size == 0) break;
    receiver_.feed({buffer.data(), size}, limit, messages);
  }
  return count > 0;
}

Value read_content(const Message& message) {
  return formats::parse_msgpack(message.body, formats::MsgpackDialect::raw, max_envelope_values);
}

}  // namespace brine::wire::channel
