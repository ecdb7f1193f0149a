#include <algorithm>
#include <cmath>

#include "base/chance.h"
#include "bench/simulated_minion.h"
#include "formats/msgpack.h"
#include "wire/channel/call.h"

namespace brine::bench {
namespace {

using wire::channel::Kind;

// As a real minion's.
constexpr double heartbeat_seconds = 30;
constexpr double first_pause = 0.1;
constexpr double longest_pause = 2;
/// A real minion has a processor of its own. With more, this one thread would answer too late for the master's
/// patience.
constexpr int most_handshakes = 200;
int handshakes = 0;

class ChannelMinion : public SimulatedMinion {
 public:
  ChannelMinion(Swarm& swarm, wire::Identity identity, int number, wire::channel::TlsContext context)
      : SimulatedMinion(swarm, std::move(identity), number), context_(std::move(context)) {}

  /// A handshake cannot be held back, so the time of a sign-in includes this end's work.
  bool has_held_reply() const override { return held_reply_.has_value() || is_idle(); }

  bool is_due(double now) const override {
    if (call_ && now >= call_->wake_time()) return true;
    return !is_idle() && now >= not_before_ && (!call_ || (is_open_ && !is_asking_));
  }

  void advance(double now) override {
    if (needs_sign_in_ && is_open_) hang_up();
    if (!call_ && (!needs_sign_in_ || now < not_before_)) return;
    const bool is_new = !call_;
    if (is_new && handshakes >= most_handshakes) return;
    try {
      if (is_new) dial();
      do {
        take(call_->advance(), now);
      } while (ask_next(now));
      if (!is_open_ || is_new) watch(call_->descriptor());
    } catch (const wire::UntrustedMaster&) {
      throw;
    } catch (const Error&) {
      const double usual = is_open_ ? 0 : std::min(first_pause * std::exp2(failures_++), longest_pause);
      not_before_ = now + usual * (1 + random_share()) / 2;
      hang_up();
    }
  }

 private:
  void dial() {
    call_.emplace(context_, identity_, swarm_.trust, ticket_, std::vector{swarm_.request_endpoint},
                  wire::channel::CallOptions{"simulated", heartbeat_seconds, swarm_.sign_in_patience});
    ++handshakes;
  }

  void hang_up() {
    if (call_ && !is_open_) --handshakes;
    if (call_) ticket_ = call_->ticket();
    call_.reset();
    held_reply_.reset();
    is_open_ = is_asking_ = false;
    needs_sign_in_ = true;
  }

  void take(std::vector<wire::channel::Message> messages, double now) {
    if (!is_open_ && call_->verdict()) {
      if (!call_->verdict()->credentials) throw wire::UntrustedMaster("The master did not accept {}", identity_.id);
      swarm_.trust.pinned = call_->verdict()->credentials->master;
      is_open_ = true;
      --handshakes;
      needs_sign_in_ = false;
      failures_ = 0;
    }
    for (wire::channel::Message& message : messages) {
      if (message.kind == Kind::job) answer(Job::from_load(formats::parse_msgpack(message.body)));
      if (message.kind == Kind::answer) held_reply_ = std::move(message.body);
      if (message.kind != Kind::busy) continue;
      is_asking_ = false;
      not_before_ = now + random_share();
    }
    if (!held_reply_ || holds_replies_) return;
    const Value reply = wire::channel::read_answer(errands_.front().command, *std::exchange(held_reply_, std::nullopt));
    if (errands_.front().command == "_pillar") pillar_ = reply;
    errands_.pop_front();
    is_asking_ = false;
  }

  bool ask_next(double now) {
    if (!is_open_ || is_asking_ || errands_.empty() || now < not_before_) return false;
    const Errand& errand = errands_.front();
    call_->request(wire::channel::write_request(identity_, errand.command, errand.fields, wire::make_nonce()));
    return is_asking_ = true;
  }

  const wire::channel::TlsContext context_;
  wire::channel::Ticket ticket_;
  std::optional<wire::channel::Call> call_;
  bool is_open_ = false;
  bool is_asking_ = false;
  int failures_ = 0;
  double not_before_ = 0;
  std::optional<std::string> held_reply_;
};

}  // namespace

std::unique_ptr<SimulatedMinion> make_channel_minion(Swarm& swarm, wire::Identity identity, int number,
                                                     const wire::channel::TlsContext& context) {
  return std::make_unique<ChannelMinion>(swarm, std::move(identity), number, context);
}

}  // namespace brine::bench
