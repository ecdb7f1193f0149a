#include "minion/session.h"

#include "base/log.h"
#include "minion/channel/asker.h"
#include "minion/enrolment.h"
#include "minion/remote_files.h"
#include "minion/remote_pillar.h"
#include "minion/returns.h"
#include "os/clock.h"
#include "os/process.h"
#include "os/timeline.h"
#include "wire/socket.h"

namespace brine::minion {
namespace {

os::Timed timed_request(std::string_view command) {
  return {os::Work::request, [&] { return os::WorkLabel{std::string(command), "master"}; }};
}

/// Asks the master and waits for the answer, signing in again when the master has forgotten the session.
class BlockingLink : public MasterLink {
 public:
  BlockingLink(config::Config config, std::optional<wire::Credentials> credentials)
      : config_(std::move(config)), credentials_(std::move(credentials)) {
    if (!credentials_) sign_in();
  }

  const wire::Capabilities& capabilities() const { return credentials_->capabilities; }

  Value request(std::string_view command, Dict fields) override {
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
    throw Error("The master at {} did not answer {} in {} tries of {} s", credentials_->endpoint.str(), command, tries,
                timeout);
  }

 private:
  static constexpr int max_renewals = 2;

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

  const config::Config config_;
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

void Session::report(std::string_view function, const List& job_arguments, const JobResult& result) {
  const Job job{.function = function, .arguments = job_arguments, .jid = "req"};
  JobReturn returned = make_return(job, result);
  returned.other.update(files().fields_of_return());
  master().request("_return", returned.to_load());
}

}  // namespace brine::minion
