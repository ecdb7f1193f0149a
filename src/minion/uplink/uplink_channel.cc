// The part of an Uplink that speaks the private channel.

#include <algorithm>
#include <cmath>

#include "base/chance.h"
#include "base/log.h"
#include "formats/msgpack.h"
#include "minion/uplink/uplink.h"
#include "os/clock.h"

namespace brine::minion {
namespace {

constexpr double first_pause_seconds = 0.1;
constexpr double longest_pause_seconds = 2;
/// Whoever deletes a key often means to give its id to another machine, which should get there first.
constexpr double revoked_pause_seconds = 15;

}  // namespace

void Uplink::take_up_offer() {
  const wire::Endpoint endpoint = socket_->endpoint();
  abandon_exchange();
  try {
    channel_.dial({endpoint}, load_trust(config_));
  } catch (const Error& error) {
    ++failed_offers_;
    fail_sign_in(error.message(), pause_after_refusal());
  }
}

void Uplink::serve_channel() {
  try {
    channel_.advance();
  } catch (const wire::UntrustedMaster& error) {
    return fail_sign_in(with_advice(config_, error, addresses_[address_]).message(), pause_after_refusal());
  } catch (const Error& error) {
    return lose_channel(error.message());
  }
  if (is_dialling() && channel_.call()->verdict()) end_dialling();
  if (!signed_in_ || !channel_.is_open()) return;
  if (is_asking_) read_answer();
  while (admits_jobs_ && channel_.has_job()) {
    try {
      hooks_.on_job(*this, Job::from_load(formats::parse_msgpack(channel_.take_job())));
    } catch (const Error& error) {
      log::warning("Dropped a job: {}", error.message());
    }
  }
}

void Uplink::end_dialling() {
  wire::SignIn::Answer answer = *channel_.call()->verdict();
  if (!answer.credentials) return take_refusal(answer.verdict);
  try {
    remember_master(config_, addresses_[address_], *answer.credentials);
  } catch (const Error& error) {
    return fail_sign_in(error.message(), pause_after_refusal());
  }
  const bool is_new = !credentials_ || credentials_->endpoint.str() != answer.credentials->endpoint.str();
  answer.credentials->relay_path = channel_.relay_path();
  unsubscribe();
  unopened_.reset();
  failed_offers_ = 0;
  note_signed_in(std::move(*answer.credentials));
  if (is_new) greeted_ = false;
  if (is_new || credentials_->master_lacks_facts) hooks_.on_new_master(*this);
  if (!std::exchange(greeted_, true)) hooks_.on_subscribed(*this);
}

void Uplink::lose_channel(const std::string& reason) {
  const MasterAddress& address = addresses_[address_];
  if (signed_in_) {
    log::warning("The connection to the master {} was lost: {}", address.host, reason);
    const bool was_revoked = channel_.call() != nullptr && channel_.call()->was_revoked();
    channel_.hang_up();
    abandon_exchange();
    need_sign_in();
    if (was_revoked) not_before_ = os::monotonic_time() + revoked_pause_seconds;
    address_ = (address_ + 1) % addresses_.size();
    return;
  }
  log::debug("The private channel to {}: {}", address.host, reason);
  const bool is_bound = must_use_channel(config_, address);
  const bool was_answered = channel_.call() != nullptr && channel_.call()->was_answered();
  if (!is_bound && !was_answered && ++failed_offers_ == max_failed_offers) {
    log::warning("The master {} offers the private channel, but TLS does not get through; using Salt's protocol",
                 address.host);
  }
  const double usual = std::min(first_pause_seconds * std::exp2(failures_ / addresses_.size()), longest_pause_seconds);
  // By chance, so that a fleet does not come back all at once.
  fail_sign_in(explain_no_answer(config_, address), usual * (1 + random_share()) / 2);
}

void Uplink::ask_on_channel(const Errand& errand, Dict fields) {
  channel_.ask(wire::channel::write_request(identity_, errand.command, std::move(fields), errand.nonce));
  is_asking_ = true;
  // The master answers every request, and a lost connection shows by itself. So what is tried until it succeeds is
  // never sent again while it may still be on its way.
  deadline_ = errand.tries == 0 ? INFINITY : os::monotonic_time() + errand.timeout_seconds;
}

void Uplink::read_answer() {
  const auto message = channel_.take_answer();
  if (!message) return os::monotonic_time() < deadline_ ? void() : fail_request("no answer came");
  if (message->kind == wire::channel::Kind::busy) {
    // Being asked to wait uses up no try.
    if (Errand& errand = errands_.front(); errand.tries > 0) ++errand.tries;
    return fail_request("it is busy");
  }
  Value answer;
  try {
    answer = wire::channel::read_answer(errands_.front().command, message->body);
  } catch (const Error& error) {
    return fail_request(error.message());
  }
  is_asking_ = false;
  finish_errand(std::move(answer));
}

void Uplink::send_receipt(const std::string& jid, bool is_taken) {
  if (channel_.is_open()) channel_.call()->send_receipt(jid, is_taken);
}

void Uplink::send_grains(const Value& grains) {
  const auto fields = [this, grains]() -> std::optional<Dict> {
    return channel_.is_open() ? std::optional(Dict{{"grains", grains}}) : std::nullopt;
  };
  const auto waiting = errands_.begin() + (has_request() ? 1 : 0);
  errands_.erase(
      std::remove_if(waiting, errands_.end(), [](const Errand& errand) { return errand.command == "_grains"; }),
      errands_.end());
  send_first({"_grains", fields});
}

}  // namespace brine::minion
