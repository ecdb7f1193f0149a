#include "minion/session/session.h"

#include <algorithm>

#include "base/log.h"
#include "function/master_probe.h"
#include "messages/starter.h"
#include "minion/enrolment.h"
#include "minion/returns.h"
#include "minion/session/channel_asker.h"
#include "minion/session/remote_files.h"
#include "minion/session/remote_pillar.h"
#include "os/accounts.h"
#include "os/clock.h"
#include "os/process.h"
#include "os/timeline.h"
#include "wire/socket.h"

namespace brine::minion {
namespace {

os::Timed timed_request(std::string_view command) {
  return {os::Work::request, [&] { return os::WorkLabel{std::string(command), "master"}; }};
}

/// In the form that a master gives its own users.
std::string calling_account() {
  if (const auto person = os::get_env("SUDO_USER"); person && !person->empty()) return "sudo_" + *person;
  return os::user_name(os::current_uid());
}

/// Asks the master and waits for the answer, signing in again when the master has forgotten the session.
class BlockingLink : public MasterLink, public MasterProbe {
 public:
  BlockingLink(config::Config config, std::optional<wire::Credentials> credentials)
      : config_(std::move(config)), credentials_(std::move(credentials)) {
    if (!credentials_) sign_in();
  }

  const wire::Capabilities& capabilities() const { return credentials_->capabilities; }

  Value request(std::string_view command, Dict fields) override {
    if (has_given_up_) throw Error("The master is not asked for {}, since it has stopped answering", command);
    const os::Timed timed = timed_request(command);
    const std::string nonce = wire::make_nonce();
    const std::int64_t tries = config_.integer("request_channel_tries");
    const double timeout = config_.number("request_channel_timeout");
    int renewals = 0;
    for (std::int64_t timeouts = 0; timeouts < std::max<std::int64_t>(tries, 1);) {
      if (credentials_->is_on_channel()) {
        if (auto answer = ask_on_channel(command, fields, nonce, timeout)) return std::move(*answer);
        ++timeouts;
        continue;
      }
      const wire::SealedRequest request(*credentials_, command, fields, nonce);
      if (request.frame().size() > wire::max_frame_size) throw Error("The request {} is too large to send", command);
      // A parallel state has inherited the object, but not the connection.
      if (!socket_ || owner_ != os::process_id()) connect({credentials_->endpoint});
      const auto reply = exchange(request.frame(), timeout);
      if (!reply) {
        if (++timeouts < tries && master_addresses(config_).size() > 1) sign_in();
      } else if (auto answer = request.read(*credentials_, *reply)) {
        return std::move(*answer);
      } else if (++renewals > max_renewals) {
        throw Error("The master refuses {} even after signing in again; see its log, and this machine's clock",
                    command);
      } else {
        sign_in();
      }
    }
    has_given_up_ = patient_config_.has_value();
    throw Error("The master at {} did not answer {} in {} tries of {} s", credentials_->endpoint.str(), command, tries,
                timeout);
  }

  std::optional<std::string> connect_anew(double seconds) override {
    constexpr double longest_try_seconds = 5;
    constexpr double pause_seconds = 0.5;
    for (const double deadline = os::monotonic_time() + seconds;; os::sleep_seconds(pause_seconds)) {
      try {
        const double patience = std::clamp(deadline - os::monotonic_time(), pause_seconds, longest_try_seconds);
        BlockingLink(config_.with({{"auth_timeout", patience}, {"auth_tries", 1}}), std::nullopt)
            .check_publish_port(patience);
        return std::nullopt;
      } catch (const Error& error) {
        if (os::monotonic_time() + pause_seconds >= deadline) return error.message();
      }
    }
  }

  void limit_patience(std::optional<double> seconds) override {
    if (patient_config_) config_ = *std::exchange(patient_config_, {});
    has_given_up_ = false;
    if (!seconds) return;
    patient_config_ = config_;
    config_ = config_.with({{"request_channel_timeout", *seconds},
                            {"request_channel_tries", 1},
                            {"auth_timeout", *seconds},
                            {"auth_tries", 1}});
  }

 private:
  static constexpr int max_renewals = 2;

  /// In Salt's protocol, jobs come through a port of their own.
  void check_publish_port(double seconds) const {
    if (credentials_->is_on_channel()) return;
    const wire::Endpoint endpoint{credentials_->endpoint.address, credentials_->publish_port,
                                  credentials_->endpoint.source};
    wire::Socket socket(wire::Socket::Kind::subscriber, {endpoint});
    for (const double deadline = os::monotonic_time() + seconds; os::monotonic_time() < deadline;) {
      socket.advance();
      if (socket.take_connection_change() == wire::Socket::Connection::made) return;
      wire::Socket::wait({&socket}, {}, deadline - os::monotonic_time());
    }
    throw Error("The master does not answer at {}, where it publishes jobs", endpoint.str());
  }

  /// Nothing when the time is up, or when it has moved to a master that speaks Salt's protocol.
  std::optional<Value> ask_on_channel(std::string_view command, const Dict& fields, const std::string& nonce,
                                      double seconds) {
    const std::string request = wire::channel::write_request(credentials_->identity, command, fields, nonce);
    const double deadline = os::monotonic_time() + seconds;
    for (int losses = 0; credentials_->is_on_channel() && os::monotonic_time() < deadline; ++losses) {
      const ChannelAsker::Reply reply = channel_.ask(*credentials_, request, deadline - os::monotonic_time());
      if (reply.body) return wire::channel::read_answer(command, *reply.body);
      if (!reply.needs_sign_in) break;
      if (losses >= max_renewals) os::sleep_seconds(1);
      try_signing_in();
    }
    return std::nullopt;
  }

  void connect(std::vector<wire::Endpoint> endpoints, bool prefers_channel = false) {
    socket_.emplace(wire::Socket::Kind::request, std::move(endpoints),
                    wire::SocketOptions{.prefers_channel = prefers_channel});
    owner_ = os::process_id();
  }

  std::optional<std::string> exchange(const std::string& frame, double seconds) {
    socket_->request(frame);
    if (wire::Socket::Message reply = socket_->await_message(seconds); !reply.empty()) return std::move(reply.back());
    is_offered_channel_ = socket_->leaves_for_channel();
    socket_.reset();  // a late answer must not pass for that of the next request
    return std::nullopt;
  }

  std::optional<wire::SignIn::Answer> ask_for_verdict(const MasterAddress& address, const wire::Identity& identity) {
    if (must_use_channel(config_, address)) return channel_.sign_in(config_, address, identity);
    // An offer that has come to nothing, as behind a firewall that stops TLS, is not taken up again.
    const bool was_offered = is_offered_channel_;
    connect(address.endpoints(config_), !was_offered);
    const wire::SignIn attempt(identity, load_trust(config_));
    if (const auto reply = exchange(attempt.frame(), config_.number("auth_timeout"))) {
      return conclude_sign_in(config_, attempt, *reply, address, socket_->endpoint());
    }
    return is_offered_channel_ ? channel_.sign_in(config_, address, identity) : std::nullopt;
  }

  bool try_master(const MasterAddress& address, const wire::Identity& identity) {
    auto answer = ask_for_verdict(address, identity);
    if (!answer) return false;
    if (!answer->credentials) throw KeyNotAccepted("{}", explain_refusal(answer->verdict, identity.id));
    credentials_ = std::move(answer->credentials);
    return true;
  }

  void sign_in() {
    if (try_signing_in()) return;
    throw Error("No master answered at {}. Check that salt-master is running, or use salt-call --local",
                config_.get("master"));
  }

  bool try_signing_in() {
    const os::Timed timed = timed_request("sign-in");
    const wire::Identity identity = credentials_ ? credentials_->identity : load_identity(config_);
    const std::vector<MasterAddress> addresses = master_addresses(config_);
    const std::size_t tries = std::max<std::size_t>(config_.integer("auth_tries"), addresses.size());
    for (std::size_t attempt = 0; attempt < tries; ++attempt) {
      const MasterAddress& address = addresses[attempt % addresses.size()];
      try {
        if (try_master(address, identity)) return true;
        log::warning("{}", explain_no_answer(config_, address));
      } catch (const Error& error) {
        if (attempt + 1 >= addresses.size()) throw;
        log::warning("The master {}: {}", address.host, error.message());
      }
    }
    return false;
  }

  config::Config config_;
  std::optional<config::Config> patient_config_;  // the real one, while its patience is limited
  bool has_given_up_ = false;
  std::optional<wire::Credentials> credentials_;
  std::optional<wire::Socket> socket_;
  int owner_ = 0;  // the process that made it
  bool is_offered_channel_ = false;
  ChannelAsker channel_;
};

}  // namespace

struct Session::Parts {
  Parts(const config::Config& config, std::optional<wire::Credentials> credentials)
      : link(config, std::move(credentials)),
        files(config, link, link.capabilities().fetch_files),
        pillar(files.link()) {}

  BlockingLink link;
  RemoteFiles files;
  RemotePillar pillar;
};

Session::Session(const config::Config& config) : parts_(std::make_unique<Parts>(config, std::nullopt)) {}

Session::Session(const config::Config& config, const wire::Credentials& credentials)
    : parts_(std::make_unique<Parts>(config, credentials)) {}

Session::~Session() = default;

FileSource& Session::files() { return parts_->files; }
PillarSource& Session::pillar() { return parts_->pillar; }
MasterLink& Session::master() { return parts_->link; }

void Session::report(const std::string& jid, std::string_view function, const List& job_arguments,
                     const JobResult& result) {
  Job job{.function = function, .arguments = job_arguments};
  // Salt's master records a job that it did not publish only under an id of its own.
  job.unpublished = parts_->link.capabilities().fetch_files;
  job.jid = job.unpublished ? jid : "req";
  JobReturn returned = make_return(job, result);
  returned.other.update(files().fields_of_return());
  const bool is_for_history = job.unpublished && function.starts_with("state.");
  if (is_for_history) returned.other.set(called_by_key, calling_account());
  master().request("_return", returned.to_load());
}

}  // namespace brine::minion
