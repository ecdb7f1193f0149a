#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "messages/job.h"
#include "minion/address_lookup.h"
#include "minion/enrolment.h"
#include "wire/socket.h"

namespace brine::minion {

/// The daemon's tie to one master at a time: it signs in, hears jobs and sends requests, and never blocks. Given
/// several addresses it moves to the next when its master goes quiet.
class Uplink {
 public:
  struct Hooks {
    /// It has signed in to a master for the first time, or to another one.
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
  bool is_connected() const { return signed_in_ && subscribed_; }

  void send(Errand errand) { errands_.push_back(std::move(errand)); }
  void send_first(Errand errand);
  /// Jobs wait in the socket until they are let in.
  void admit_jobs() { admits_jobs_ = true; }

  /// Does all that can be done now. Call it again when one of sockets() has work, descriptor() is readable, or at
  /// wake_time().
  void advance();
  std::vector<wire::Socket*> sockets();
  int descriptor() const { return lookup_ ? lookup_->descriptor() : -1; }
  /// On the monotonic clock.
  std::optional<double> wake_time() const;

 private:
  bool is_exchanging() const { return lookup_ || sign_in_ || request_; }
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
  void adopt(wire::Credentials credentials);
  void fail_sign_in(const std::string& problem, double pause_seconds);
  void end_request(std::string_view reply);
  void fail_request(const std::string& problem);
  void need_sign_in();
  void abandon_exchange();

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
};

}  // namespace brine::minion
