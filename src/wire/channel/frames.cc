#include "wire/channel/frames.h"

#include <algorithm>

#include "base/error.h"

namespace brine::wire::channel {
namespace {

constexpr char more_flag = 1;
constexpr std::size_t max_payload_size = record_size - header_size;
/// A record is not filled up with less than this.
constexpr std::size_t least_room = 256;

void append_number(std::string& bytes, std::size_t number, int size) {
  for (int byte = size - 1; byte >= 0; --byte) bytes += static_cast<char>(number >> (8 * byte));
}

std::uint32_t read_number(std::string_view bytes) {
  std::uint32_t number = 0;
  for (const unsigned char byte : bytes) number = number << 8 | byte;
  return number;
}

std::size_t room_in(const std::string& record) { return max_payload_size - record.size(); }

}  // namespace

Body make_body(std::string bytes) { return std::make_shared<const std::string>(std::move(bytes)); }

void Sender::add(Kind kind, std::uint32_t number, Body body) {
  if (kind != Kind::job) own_bytes_ += body->size();
  (kind == Kind::job ? jobs_ : others_).push_back({kind, number, std::move(body)});
}

bool Sender::append_frame(std::string& record, Outgoing& message) {
  const std::string_view payload = std::string_view(*message.body).substr(message.sent, room_in(record));
  message.sent += payload.size();
  const bool is_last = message.sent == message.body->size();
  record += static_cast<char>(message.kind);
  record += is_last ? '\0' : more_flag;
  append_number(record, payload.size(), 2);
  append_number(record, message.number, 4);
  record += payload;
  return is_last;
}

void Sender::append_other(std::string& record) {
  const auto to_back = [this] { others_.splice(others_.end(), others_, others_.begin()); };
  const auto would_begin = [&](const Outgoing& message) {
    return message.sent == 0 && message.body->size() > room_in(record);
  };
  // One place is kept for a job.
  while (begun_others_ + 1 == max_unfinished_messages && would_begin(others_.front())) to_back();

  Outgoing& message = others_.front();
  if (message.sent > 0) --begun_others_;
  if (append_frame(record, message)) {
    own_bytes_ -= message.body->size();
    others_.pop_front();
  } else {
    ++begun_others_;
    to_back();
  }
}

std::string Sender::take_record() {
  std::string record;
  while (!is_empty() && record.size() + least_room <= max_payload_size) {
    const bool takes_job = !jobs_.empty() && (is_jobs_turn_ || others_.empty());
    is_jobs_turn_ = !takes_job;
    if (!takes_job) {
      append_other(record);
    } else if (append_frame(record, jobs_.front())) {
      jobs_.pop_front();
    }
  }
  return record;
}

void Receiver::feed(std::string_view bytes, std::size_t limit, std::vector<Message>& finished) {
  // Most reads hold whole frames, which are then not copied here first.
  if (!partial_frame_.empty()) bytes = partial_frame_.append(bytes);
  while (take_frame(bytes, limit, finished)) {
  }
  std::string(bytes).swap(partial_frame_);
}

bool Receiver::take_frame(std::string_view& input, std::size_t limit, std::vector<Message>& finished) {
  if (input.size() < header_size) return false;
  const auto kind = static_cast<Kind>(input[0]);
  const char flags = input[1];
  const std::size_t size = read_number(input.substr(2, 2));
  const std::uint32_t number = read_number(input.substr(4, 4));
  if (flags != 0 && flags != more_flag) throw Error("a frame has unknown flags");
  if (size > max_payload_size) throw Error("a frame is longer than {} bytes", max_payload_size);
  if (unfinished_bytes_ + size > limit) throw Error("its messages are longer than {} bytes", limit);
  if (input.size() < header_size + size) return false;
  const std::string_view payload = input.substr(header_size, size);
  input.remove_prefix(header_size + size);

  auto message = std::find_if(unfinished_.begin(), unfinished_.end(),
                              [&](const Message& begun) { return begun.kind == kind && begun.number == number; });
  if (message == unfinished_.end()) {
    if (flags != more_flag) {
      finished.push_back({kind, number, std::string(payload)});
      return true;
    }
    if (unfinished_.size() == max_unfinished_messages) {
      throw Error("it has begun more than {} messages", max_unfinished_messages);
    }
    message = unfinished_.insert(message, {kind, number});
  }
  message->body += payload;
  unfinished_bytes_ += size;
  if (flags == more_flag) return true;
  unfinished_bytes_ -= message->body.size();
  finished.push_back(std::move(*message));
  unfinished_.erase(message);
  return true;
}

}  // namespace brine::wire::channel
