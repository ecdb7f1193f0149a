#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "messages/job.h"
#include "minion/enrolment.h"
#include "minion/uplink/address_lookup.h"
#include "minion/uplink/channel_line.h"
#include "wire/socket.h"

namespace brine::minion {

/// The daemon's tie to one master at a time: it signs in, hears jobs and sends requests, and never blocks. Given
/// several addresses it moves to the next when its master goes quiet. It uses the private channel with a master that
/// has it (uplink_channel.cc), and Salt's protocol with any other.
class Uplink {
 public:
  struct Hooks {
    /// It has signed in to a master for the first time, to another one, or to one that has lost its grains.
    std::function<void(Uplink&)> on_new_master;
    /// From now on it hears that master's jobs.
    std::function<void(Uplink&)> on_subscribed;
    std::function<void(Uplink&, Job job)> on_job;
    /// The key was rejected, and `rejected_retry` is off.
    std::function<void(const std::string& explanation)> on_rejected;
  };

  struct Errand {
    std::string command;
    /// Called for each try, so that what waits can stay on disk. Nothing ends the errand.
    std::function<std::optional<Dict>()> fields;
    /// Gets the answer, or nothing once `tries` have failed.
    std::function<void(std::optional<Value>)> done{};
    double timeout_seconds = 0;
    std::int64_t tries = 0;  // 0: until it succeeds
    std::string nonce = wire::make_nonce();
  };

  Uplink(config::Config config, wire::Identity identity, std::vector<MasterAddress> addresses, Hooks hooks);
  Uplink(const Uplink&) = delete;
  Uplink& operator=(const Uplink&) = delete;
  ~Uplink() = default;

  /// Null before the first sign-in.
  const wire::Credentials* credentials() const { return credentials_ ? &*credentials_ : nullptr; }
  bool is_connected() const { return signed_in_ && (subscribed_ || channel_.is_open()); }

  void send(Errand errand) { errands_.push_back(std::move(errand)); }
  void send_first(Errand errand);
  /// These two do nothing in Salt's protocol. On the channel the master picks who gets a job, by its copy of the
  /// grains.
  void send_grains(const Value& grains);
  void send_receipt(const std::string& jid, bool is_taken);
  /// Jobs wait in the socket until they are let in.
  void admit_jobs() { admits_jobs_ = true; }

  /// Does all that can be done now. Call it again when one of sockets() has work, one of its other descriptors is
  /// ready, or at wake_time().
  void advance();
  std::vector<wire::Socket*> sockets();
  void add_descriptors(std::vector<int>& readers, std::vector<int>& writers) const;
  /// On the monotonic clock.
  std::optional<double> wake_time() const;

 private:
  /// A firewall may let Salt's protocol through and not TLS, so a master's offer is taken up only this often in vain.
  static constexpr int max_failed_offers = 3;

  bool is_dialling() const { return !signed_in_ && channel_.call() != nullptr; }
  bool has_request() const { return request_ || is_asking_; }
  bool is_exchanging() const { return lookup_ || sign_in_ || is_dialling() || has_request(); }
  bool reads_jobs() const { return subscription_ && admits_jobs_ && !unopened_; }
  void watch_connection();
  void read_jobs();
  bool take_publication(const std::string& frame);
  void subscribe();
  void unsubscribe();

  void begin_exchange();
  void send_sign_in();
  void transmit(const std::string& frame, double seconds);
  void read_reply();
  void end_sign_in(std::string_view reply);
  double pause_after_refusal() const;
  void take_refusal(wire::SignIn::Verdict verdict);
  void note_signed_in(wire::Credentials credentials);
  void adopt(wire::Credentials credentials);
  void fail_sign_in(const std::string& problem, double pause_seconds);
  void end_request(std::string_view reply);
  void finish_errand(Value answer);
  void fail_request(const std::string& problem);
  void need_sign_in();
  void abandon_exchange();

  void take_up_offer();
  void serve_channel();
  void end_dialling();
  void lose_channel(const std::string& reason);
  void ask_on_channel(const Errand& errand, Dict fields);
  void read_answer();

  const config::Config config_;
  const wire::Identity identity_;
  const std::vector<MasterAddress> addresses_;
  const Hooks hooks_;

  std::size_t address_ = 0;
  std::optional<wire::Credentials> credentials_;
  bool signed_in_ = false;
  std::size_t failures_ = 0;  // of signing in, in a row
  int refusals_ = 0;          // of requests, in a row
  std::string last_problem_;
  double renewal_debt_ = 0;  // when the sign-ins that bad messages have caused are paid off

  std::optional<wire::Socket> socket_;
  std::optional<AddressLookup> lookup_;  // the first step of a sign-in
  std::optional<wire::SignIn> sign_in_;
  std::optional<wire::SealedRequest> request_;  // for the first of `errands_`
  double deadline_ = 0;
  double not_before_ = 0;
  std::deque<Errand> errands_;

  std::optional<wire::Socket> subscription_;
  bool subscribed_ = false;
  bool greeted_ = false;
  bool admits_jobs_ = false;
  std::optional<std::string> unopened_;  // a publication that waits for a new key
  std::int64_t serial_ = 0;

  ChannelLine channel_{config_, identity_, addresses_.front().str()};
  bool is_asking_ = false;  // on the channel, for the first of `errands_`
  int failed_offers_ = 0;
};

}  // namespace brine::minion
