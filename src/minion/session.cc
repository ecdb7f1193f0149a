#include "minion/session.h"

#include "base/log.h"
#include "minion/enrolment.h"
#include "minion/remote_files.h"
#include "minion/remote_pillar.h"
#include "minion/returns.h"
#include "os/clock.h"
#include "os/process.h"
#include "wire/socket.h"

namespace brine::minion {
namespace {

/// Asks the master and waits for the answer, signing in again when the master has forgotten the session.
class BlockingLink : public MasterLink {
 public:
  BlockingLink(config::Config config, std::optional<wire::Credentials> credentials)
      : config_(std::move(config)), credentials_(std::move(credentials)) {
    if (!credentials_) sign_in();
  }

  ~BlockingLink() override { disown_if_forked(); }

  bool master_is_brine() const { return credentials_->master_is_brine; }

  Value request(std::string_view command, Dict fields) override {
    const std::string nonce = wire::make_nonce();
    const std::int64_t tries = config_.integer("request_channel_tries");
    const double timeout = config_.number("request_channel_timeout");
    int renewals = 0;
    for (std::int64_t timeouts = 0; timeouts < std::max<std::int64_t>(tries, 1);) {
      const wire::SealedRequest request(*credentials_, command, fields, nonce);
      if (request.frame().size() > wire::max_frame_size) throw Error("The request {} is too large to send", command);
      const auto reply = exchange(credentials_->endpoint, request.frame(), timeout);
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
    throw Error("The master at {} did not answer {} in {} tries of {} s", credentials_->endpoint, command, tries,
                timeout);
  }

 private:
  static constexpr int max_renewals = 2;

  struct Connection {
    int process = os::process_id();
    wire::Network network{};
    std::string endpoint{};
    std::optional<wire::Socket> socket{};
  };

  /// ZeroMQ's threads stayed in the parent, so its objects can be neither used nor closed here.
  void disown_if_forked() {
    if (connection_ && connection_->process != os::process_id()) std::ignore = connection_.release();
  }

  std::optional<std::string> exchange(const std::string& endpoint, const std::string& frame, double seconds) {
    disown_if_forked();
    if (!connection_) connection_ = std::make_unique<Connection>();
    std::optional<wire::Socket>& socket = connection_->socket;
    if (!socket || connection_->endpoint != endpoint) {
      socket.emplace(connection_->network, wire::Socket::Kind::request).connect(endpoint);
      connection_->endpoint = endpoint;
    }
    socket->send({frame});
    for (const double deadline = os::monotonic_time() + seconds; os::monotonic_time() < deadline;) {
      wire::Socket::wait({&*socket}, {}, deadline - os::monotonic_time());
      if (std::vector<std::string> frames = socket->receive(); !frames.empty()) return std::move(frames.back());
    }
    socket.reset();  // it would wait for this answer for ever
    return std::nullopt;
  }

  bool try_master(const MasterAddress& address, const wire::Identity& identity) {
    const std::string endpoint = address.endpoint(config_);
    const wire::SignIn attempt(identity, load_trust(config_));
    const auto reply = exchange(endpoint, attempt.frame(), config_.number("auth_timeout"));
    if (!reply) return false;
    wire::SignIn::Answer answer = conclude_sign_in(config_, attempt, *reply, endpoint);
    if (!answer.credentials) throw KeyNotAccepted("{}", explain_refusal(answer.verdict, identity.id));
    credentials_ = std::move(answer.credentials);
    return true;
  }

  void sign_in() {
    const wire::Identity identity = credentials_ ? credentials_->identity : load_identity(config_);
    const std::vector<MasterAddress> addresses = master_addresses(config_);
    const std::size_t tries = std::max<std::size_t>(config_.integer("auth_tries"), addresses.size());
    for (std::size_t attempt = 0; attempt < tries; ++attempt) {
      const MasterAddress& address = addresses[attempt % addresses.size()];
      try {
        if (try_master(address, identity)) return;
        log::warning("The master {} does not answer on port {}", address.host, address.port);
      } catch (const Error& error) {
        if (attempt + 1 >= addresses.size()) throw;
        log::warning("The master {}: {}", address.host, error.message());
      }
    }
    throw Error("No master answered at {}. Check that salt-master is running, or use salt-call --local",
                config_.get("master"));
  }

  const config::Config config_;
  std::optional<wire::Credentials> credentials_;
  std::unique_ptr<Connection> connection_;
};

}  // namespace

struct Session::Parts {
  Parts(const config::Config& config, std::optional<wire::Credentials> credentials)
      : link(config, std::move(credentials)), files(config, link, link.master_is_brine()), pillar(link) {}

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
  master().request("_return", make_return(Dict{{"jid", "req"}, {"fun", function}, {"arg", job_arguments}}, result));
}

}  // namespace brine::minion
