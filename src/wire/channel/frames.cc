#include "wire/channel/frames.h"

#include <algorithm>

#include "base/error.h"
#include "wire/channel/link.h"

namespace brine::wire::channel {
namespace {

constexpr char more_flag = 1;
constexpr std::size_t max_payload_size = record_size - header_size;
/// A record is not filled up with less than this.
constexpr std::size_t least_room = 256;
/// What the receiver holds, less room for a message of one frame.
constexpr std::size_t max_begun_bytes = max_messages_size - record_size;

void append_number(std::string& bytes, std::size_t number, int size) {
  for (int byte = size - 1; byte >= 0; --byte) bytes += static_cast<char>(number >> (8 * byte));
}

std::uint32_t read_number(std::string_view bytes) {
  std::uint32_t number = 0;
  for (const unsigned char byte : bytes) number = number << 8 | byte;
  return number;
}

std::size_t room_in(const std::string& record) { return max_payload_size - record.size(); }

/// The whole length of those of which a part has been sent.
std::size_t begun_bytes(const auto& messages) {
  std::size_t bytes = 0;
  for (const auto& message : messages) bytes += message.sent > 0 ? message.body->size() : 0;
  return bytes;
}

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
  Outgoing& message = others_.front();
  if (message.sent > 0) --begun_others_;
  if (append_frame(record, message)) {
    own_bytes_ -= message.body->size();
    others_.pop_front();
  } else {
    ++begun_others_;
    others_.splice(others_.end(), others_, others_.begin());
  }
}

std::string Sender::take_record() {
  std::string record;
  while (!is_empty() && record.size() + least_room <= max_payload_size) {
    const std::size_t job_bytes = jobs_.empty() ? 0 : jobs_.front().body->size();
    const bool is_crowded = own_bytes_ + job_bytes > max_begun_bytes;
    const std::size_t begun = is_crowded ? begun_bytes(others_) + begun_bytes(jobs_) : 0;
    const auto would_begin = [&](const Outgoing& message) {
      return message.sent == 0 && message.body->size() > room_in(record);
    };
    const auto fits = [&](const Outgoing& message) {
      return !would_begin(message) || begun == 0 || begun + message.body->size() <= max_begun_bytes;
    };
    // One place is kept for a job.
    const bool has_place = begun_others_ + 1 < max_unfinished_messages;
    const auto other = std::ranges::find_if(
        others_, [&](const Outgoing& message) { return has_place ? fits(message) : !would_begin(message); });

    const bool takes_job = !jobs_.empty() && fits(jobs_.front()) && (is_jobs_turn_ || other == others_.end());
    is_jobs_turn_ = !takes_job;
    if (!takes_job) {
      others_.splice(others_.end(), others_, others_.begin(), other);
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
