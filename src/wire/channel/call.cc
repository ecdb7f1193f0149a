#include "wire/channel/call.h"

#include <algorithm>

#include "formats/msgpack.h"
#include "os/clock.h"
#include "os/events.h"
#include "wire/names.h"

namespace brine::wire::channel {
namespace {

/// An address that does not answer must not use up the time of the next.
constexpr double patience_among_several = 2;

}  // namespace

Call::Call(const TlsContext& context, Identity identity, Trust trust, Ticket ticket, std::vector<Endpoint> endpoints,
           CallOptions options)
    : context_(context),
      identity_(std::move(identity)),
      trust_(std::move(trust)),
      endpoints_(std::move(endpoints)),
      options_(std::move(options)),
      ticket_(std::move(ticket)) {}

void Call::dial() {
  link_.emplace(TlsStream(context_, endpoints_[current_].dial(), ticket_));
  const bool is_last = current_ + 1 == endpoints_.size();
  due_ = os::monotonic_time() +
         (is_last ? options_.patience_seconds : std::min(options_.patience_seconds, patience_among_several));
}

bool Call::shake_hands() {
  while (true) {
    try {
      if (!link_) dial();
      if (link_->tls().shake_hands()) return true;
      if (os::monotonic_time() < due_) return false;
      throw Error("no answer came");
    } catch (const Error&) {
      link_.reset();
      if (++current_ == endpoints_.size()) throw;
    }
  }
}

/// The fingerprint and the signature are those of the key's text, which a certificate does not hold.
void Call::ask_who_it_is() {
  due_ = os::monotonic_time() + options_.patience_seconds;
  stage_ = Stage::introduction;
  if (trust_.pinned && !trust_.signing_key && link_->tls().peer_key() == trust_.pinned->key) {
    return say_hello(trust_.check(trust_.pinned->pem, {}, identity_.algorithms.signing));
  }
  link_->send(Kind::introduction, Dict{{"sig_algo", signing_name(identity_.algorithms.signing)}});
}

void Call::say_hello(MasterKey master) {
  if (link_->tls().peer_key() != master.key) throw UntrustedMaster("The master does not hold the key that it names");
  master_ = std::move(master);
  Dict hello{{"id", identity_.id},
             {"pub", clean_key(identity_.keys.public_pem)},
             {"listener", options_.listener},
             {"heartbeat", options_.heartbeat_seconds}};
  if (!identity_.autosign_grains.empty()) hello.set("autosign_grains", identity_.autosign_grains);
  Capabilities::of_this_program().add_to(hello);
  link_->send(Kind::hello, std::move(hello));
  stage_ = Stage::verdict;
}

void Call::take_greeting(const Message& message) {
  if (stage_ == Stage::introduction && message.kind == Kind::introduction) {
    const Value content = read_content(message);
    say_hello(trust_.check(content["pub_key"].as_string(), content["pub_sig"], identity_.algorithms.signing));
  } else if (stage_ == Stage::verdict && message.kind == Kind::verdict) {
    take_verdict(read_content(message));
  }
}

void Call::take_verdict(const Value& content) {
  const Value& verdict = content["verdict"];
  if (verdict != "accepted") {
    ticket_ = nullptr;
    link_.reset();
    if (verdict == "afresh") {
      stage_ = Stage::handshake;
      due_ = 0;
      return;
    }
    using enum SignIn::Verdict;
    verdict_ = {verdict == "pending" ? pending : verdict == "full" ? full : rejected};
    return;
  }
  stage_ = Stage::open;
  ticket_ = link_->tls().ticket();
  due_ = os::monotonic_time() + options_.heartbeat_seconds;
  verdict_ = {SignIn::Verdict::accepted,
              Credentials{.identity = identity_,
                          .master = *master_,
                          .capabilities = Capabilities::read(content).shared_with(Capabilities::of_this_program()),
                          .endpoint = endpoints_[current_],
                          .master_lacks_facts = content["lacks_facts"].truthy()}};
}

std::vector<Message> Call::advance() {
  if (failure_) throw Error("{}", *failure_);
  if (verdict_ && !link_) return {};
  if (stage_ == Stage::handshake) {
    if (!shake_hands()) return {};
    ask_who_it_is();
  }
  std::vector<Message> received;
  try {
    if (link_->read(stage_ == Stage::open ? max_messages_size : max_greeting_size * 2, received)) unanswered_pings_ = 0;
  } catch (const Error& error) {
    failure_ = error.message();
  }

  std::vector<Message> messages;
  for (Message& message : received) {
    if (stage_ != Stage::open) {
      take_greeting(message);
    } else if (message.kind == Kind::verdict) {
      was_revoked_ = true;
      failure_ = "this minion's key is no longer accepted";
    } else if (message.kind == Kind::pong) {
      ticket_ = link_->tls().ticket();
    } else {
      messages.push_back(std::move(message));
    }
    if (link_) continue;
    failure_.reset();  // the master hangs up on whom it turns down
    return advance();
  }
  try {
    if (!failure_) keep_time();
    if (!failure_) link_->write();
  } catch (const Error& error) {
    failure_ = error.message();
  }
  return messages;
}

void Call::keep_time() {
  const double now = os::monotonic_time();
  if (now < due_) return;
  if (stage_ != Stage::open || unanswered_pings_++ == missed_heartbeats) throw Error("no answer came");
  link_->send(Kind::ping, {});
  due_ = now + options_.heartbeat_seconds;
}

std::uint32_t Call::request(std::string body) {
  link_->send(Kind::request, ++last_number_, make_body(std::move(body)));
  return last_number_;
}

void Call::send_receipt(const std::string& jid, bool is_taken) {
  link_->send(Kind::receipt, Dict{{"jid", jid}, {"taken", is_taken}});
}

void Call::wait(double seconds) const {
  os::wait_ready({descriptor()}, {has_output() ? descriptor() : -1},
                 std::min(seconds, wake_time() - os::monotonic_time()));
}

std::string write_request(const Identity& identity, std::string_view command, Dict fields, const std::string& nonce) {
  fields.update({{"cmd", command}, {"id", identity.id}, {"nonce", nonce}});
  std::string body = formats::write_msgpack(std::move(fields));
  if (body.size() > max_frame_size) throw Error("The request {} is too large to send", command);
  return body;
}

Value read_answer(std::string_view command, std::string_view body) {
  Value answer = formats::parse_msgpack(body);
  if (command == "_pillar" && !answer.is_dict()) throw Error("The master could not compile the pillar; see its log");
  return answer;
}

}  // namespace brine::wire::channel
