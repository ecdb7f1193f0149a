#pragma once

#include <optional>
#include <string>
#include <vector>

#include "wire/channel/link.h"
#include "wire/minion_side.h"

namespace brine::wire::channel {

struct CallOptions {
  /// A daemon's connection takes jobs. It has a name for the life of the daemon, and the master closes an earlier one
  /// of that name. Empty for a connection that only asks.
  std::string listener{};
  double heartbeat_seconds = 30;
  /// For the handshake and the verdict, at each endpoint.
  double patience_seconds = 5;
};

/// A minion's connection to a master over the channel, from dialling until it ends. It never blocks, and nothing
/// happens in the background: call advance() when the descriptor is ready, or at wake_time().
class Call {
 public:
  /// It tries `endpoints` in turn, until one answers. `ticket` may be null.
  Call(const TlsContext& context, Identity identity, Trust trust, Ticket ticket, std::vector<Endpoint> endpoints,
       CallOptions options);

  /// Returns the answers and jobs that have come. Throws UntrustedMaster, or an Error when the connection has ended,
  /// after which the Call is of no use.
  std::vector<Message> advance();
  /// Nothing until the master has decided.
  const std::optional<SignIn::Answer>& verdict() const { return verdict_; }
  /// Whether a master has completed the handshake, as one that has only Salt's protocol never does.
  bool was_answered() const { return stage_ > Stage::handshake; }
  /// Whether the master has ended it because the key is no longer accepted.
  bool was_revoked() const { return was_revoked_; }
  /// The newest. Null when the master has turned the one at hand down.
  const Ticket& ticket() const { return ticket_; }

  /// Once the verdict is `accepted`. Returns the number that its answer will have.
  std::uint32_t request(std::string body);
  void send_receipt(const std::string& jid, bool is_taken);

  int descriptor() const { return link_ ? link_->descriptor() : -1; }
  bool has_output() const { return link_ && link_->has_output(); }
  /// On the monotonic clock.
  double wake_time() const { return failure_ ? 0 : due_; }
  /// Waits until advance() has work, or the time is up.
  void wait(double seconds) const;

 private:
  enum class Stage { handshake, introduction, verdict, open };

  void dial();
  bool shake_hands();
  void ask_who_it_is();
  void say_hello(MasterKey master);
  void take_greeting(const Message& message);
  void take_verdict(const Value& content);
  void keep_time();

  const TlsContext context_;
  const Identity identity_;
  const Trust trust_;
  const std::vector<Endpoint> endpoints_;
  const CallOptions options_;

  std::size_t current_ = 0;
  std::optional<Link> link_;
  Stage stage_ = Stage::handshake;
  Ticket ticket_;
  std::optional<MasterKey> master_;
  std::optional<SignIn::Answer> verdict_;
  double due_ = 0;  // the end of the patience, and then the next heartbeat
  bool was_revoked_ = false;
  int unanswered_pings_ = 0;
  std::uint32_t last_number_ = 0;
  std::optional<std::string> failure_;  // thrown once what came before it has been handed on
};

/// The body of a request. A retry with the same `nonce` is answered but not acted on again.
std::string write_request(const Identity& identity, std::string_view command, Dict fields, const std::string& nonce);
Value read_answer(std::string_view command, std::string_view body);

}  // namespace brine::wire::channel
