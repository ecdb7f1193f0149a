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

  const wire::Capabilities& capabilities() const { return credentials_->capabilities; }

  Value request(std::string_view command, Dict fields) override {
    const std::string nonce = wire::make_nonce();
    const std::int64_t tries = config_.integer("request_channel_tries");
    const double timeout = config_.number("request_channel_timeout");
    int renewals = 0;
    for (std::int64_t timeouts = 0; timeouts < std::max<std::int64_t>(tries, 1);) {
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

  void connect(std::vector<wire::Endpoint> endpoints) {
    socket_.emplace(wire::Socket::Kind::request, std::move(endpoints));
    owner_ = os::process_id();
  }

  std::optional<std::string> exchange(const std::string& frame, double seconds) {
    socket_->request(frame);
    if (wire::Socket::Message reply = socket_->await_message(seconds); !reply.empty()) return std::move(reply.back());
    socket_.reset();  // a late answer must not pass for that of the next request
    return std::nullopt;
  }

  bool try_master(const MasterAddress& address, const wire::Identity& identity) {
    connect(address.endpoints(config_));
    const wire::SignIn attempt(identity, load_trust(config_));
    const auto reply = exchange(attempt.frame(), config_.number("auth_timeout"));
    if (!reply) return false;
    wire::SignIn::Answer answer = conclude_sign_in(config_, attempt, *reply, socket_->endpoint());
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
  std::optional<wire::Socket> socket_;
  int owner_ = 0;  // the process that made it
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
