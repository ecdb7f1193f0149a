#include "minion/uplink/channel_line.h"

#include "base/digest.h"
#include "base/log.h"
#include "minion/enrolment.h"
#include "os/path.h"
#include "os/sockets.h"

namespace brine::minion {
namespace {

using wire::channel::Kind;

/// Under what a master allows one connection, with room for the daemon's own.
constexpr std::size_t max_open_requests = 200;

std::string relay_path_of(const config::Config& config, const std::string& name) {
  constexpr std::size_t digits = 10;
  const std::string digest = hex_digest("sha256", config.text("id") + "\n" + name);
  return os::join_path(config.text("sock_dir"), fmt::format("relay_{}.sock", digest.substr(0, digits)));
}

}  // namespace

ChannelLine::ChannelLine(const config::Config& config, wire::Identity identity, const std::string& name)
    : identity_(std::move(identity)),
      options_{wire::make_nonce(), heartbeat_seconds(config), config.number("auth_timeout")},
      relay_path_(relay_path_of(config, name)) {}

void ChannelLine::dial(std::vector<wire::Endpoint> endpoints, wire::Trust trust) {
  if (!context_) context_ = wire::channel::TlsContext::for_minion(identity_.keys.key);
  if (!relay_) relay_ = os::listen_unix(relay_path_, 0600);
  call_.emplace(*context_, identity_, std::move(trust), ticket_, std::move(endpoints), options_);
}

void ChannelLine::hang_up() {
  if (call_) ticket_ = call_->ticket();
  call_.reset();
  jobs_.clear();
  own_answer_.reset();
  own_request_ = 0;
  open_requests_ = 0;
  askers_.clear();
}

void ChannelLine::advance() {
  while (auto socket = relay_ ? os::accept_connection(relay_) : std::nullopt) {
    if (is_open()) askers_.push_back({wire::LocalChannel(std::move(*socket))});
  }
  if (!call_) return;
  for (wire::channel::Message& message : call_->advance()) take(std::move(message));
  askers_.remove_if([this](Asker& asker) {
    try {
      serve(asker);
      return false;
    } catch (const Error& error) {
      log::debug("A job has left the daemon's connection: {}", error.message());
      return true;
    }
  });
}

void ChannelLine::take(wire::channel::Message message) {
  if (message.kind == Kind::job) return jobs_.push_back(std::move(message.body));
  if (message.kind != Kind::answer && message.kind != Kind::busy) return;
  --open_requests_;
  if (message.number == own_request_) {
    own_answer_ = std::move(message);
    return;
  }
  for (Asker& asker : askers_) {
    if (asker.awaited != message.number) continue;
    asker.answer = wire::LocalChannel::encode(message.kind == Kind::answer ? Value::bytes(message.body) : Value());
  }
}

/// A request travels as its body, and an answer likewise, or as None when the master is busy.
void ChannelLine::serve(Asker& asker) {
  if (const auto request = asker.socket.receive(0); request && open_requests_ < max_open_requests) {
    ++open_requests_;
    asker.awaited = call_->request(request->as_string());
  } else if (request) {
    asker.answer = wire::LocalChannel::encode({});
  }
  if (asker.answer.empty()) return;
  std::string_view rest = std::string_view(asker.answer).substr(asker.written);
  asker.socket.send_some(rest);
  asker.written = rest.empty() ? 0 : asker.answer.size() - rest.size();
  if (rest.empty()) std::string().swap(asker.answer);
}

void ChannelLine::add_descriptors(std::vector<int>& readers, std::vector<int>& writers) const {
  if (relay_) readers.push_back(relay_.get());
  if (!call_) return;
  readers.push_back(call_->descriptor());
  if (call_->has_output()) writers.push_back(call_->descriptor());
  for (const Asker& asker : askers_) {
    readers.push_back(asker.socket.socket().get());
    if (!asker.answer.empty()) writers.push_back(readers.back());
  }
}

void ChannelLine::ask(std::string body) {
  ++open_requests_;
  own_answer_.reset();
  own_request_ = call_->request(std::move(body));
}

std::string ChannelLine::take_job() {
  std::string job = std::move(jobs_.front());
  jobs_.pop_front();
  return job;
}

}  // namespace brine::minion
