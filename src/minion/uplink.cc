#include "minion/uplink.h"

#include <algorithm>

#include "base/chance.h"
#include "base/log.h"
#include "base/text.h"
#include "os/clock.h"
#include "wire/names.h"

namespace brine::minion {
namespace {

constexpr double longest_pause_seconds = 5;
constexpr double usual_heartbeat_seconds = 30;
/// Messages that cannot be opened may cause a few sign-ins at once, and then one in each such period.
constexpr double renewal_period_seconds = 3;
constexpr int free_renewals = 5;

}  // namespace

Uplink::Uplink(config::Config config, wire::Identity identity, std::vector<MasterAddress> addresses, Hooks hooks)
    : config_(std::move(config)),
      identity_(std::move(identity)),
      addresses_(std::move(addresses)),
      hooks_(std::move(hooks)) {}

void Uplink::send_first(Errand errand) { errands_.insert(errands_.begin() + (request_ ? 1 : 0), std::move(errand)); }

std::vector<wire::Socket*> Uplink::sockets() {
  std::vector<wire::Socket*> sockets;
  if (sign_in_ || request_) sockets.push_back(&*socket_);
  if (subscription_) sockets.push_back(&*subscription_);
  return sockets;
}

std::optional<double> Uplink::wake_time() const {
  if (reads_jobs() && subscription_->has_message()) return 0;
  if (lookup_) return std::nullopt;
  if (sign_in_ || request_) return socket_->has_message() ? 0 : deadline_;
  if (!signed_in_ || !errands_.empty()) return not_before_;
  return std::nullopt;
}

void Uplink::advance() {
  if (lookup_) send_sign_in();
  if (sign_in_ || request_) read_reply();
  if (subscription_) subscription_->advance();
  read_jobs();
  watch_connection();
  while (!is_exchanging() && (!signed_in_ || !errands_.empty()) && os::monotonic_time() >= not_before_)
    begin_exchange();
}

void Uplink::subscribe() {
  unsubscribe();
  const double heartbeat = config_.number("master_alive_interval");
  const Strings topics = config_.flag("zmq_filtering")
                             ? Strings{std::string(wire::broadcast_topic), wire::topic_of(identity_.id)}
                             : Strings{""};
  subscription_.emplace(
      wire::Socket::Kind::subscriber,
      std::vector{wire::Endpoint{credentials_->endpoint.address, credentials_->publish_port}},
      wire::SocketOptions{.heartbeat_seconds = heartbeat > 0 ? heartbeat : usual_heartbeat_seconds, .topics = topics});
}

void Uplink::unsubscribe() {
  subscription_.reset();
  subscribed_ = false;
}

void Uplink::watch_connection() {
  while (const auto change = subscription_ ? subscription_->take_connection_change() : std::nullopt) {
    const bool was_subscribed = std::exchange(subscribed_, change == wire::Socket::Connection::made);
    if (subscribed_ && !std::exchange(greeted_, true)) hooks_.on_subscribed(*this);
    if (subscribed_ || !was_subscribed) continue;
    log::warning("The connection to the master {} was lost", addresses_[address_].host);
    abandon_exchange();
    signed_in_ = false;
    not_before_ = 0;
    address_ = (address_ + 1) % addresses_.size();
  }
}

void Uplink::read_jobs() {
  while (reads_jobs()) {
    std::vector<std::string> frames = subscription_->receive();
    if (frames.empty()) return;
    if (frames.size() > 1 && frames[0] != wire::broadcast_topic && frames[0] != wire::topic_of(identity_.id)) continue;
    if (take_publication(frames.back())) continue;
    unopened_ = std::move(frames.back());
    need_sign_in();
  }
}

/// False when it needs another key.
bool Uplink::take_publication(const std::string& frame) {
  try {
    const auto load = wire::open_publication(*credentials_, frame, config_.flag("sign_pub_messages"));
    if (!load) return false;
    Job job = Job::from_load(*load);
    if (const Value& serial = job.other.get("serial"); !serial.is_none()) {
      if (serial.as_int() <= serial_) throw Error("A publication is a repeat of an earlier one");
      serial_ = serial.as_int();
    }
    job.other.erase("serial");
    hooks_.on_job(*this, std::move(job));
  } catch (const Error& error) {
    log::warning("Dropped a job: {}", error.message());
  }
  return true;
}

void Uplink::need_sign_in() {
  if (!std::exchange(signed_in_, false)) return;
  const double now = os::monotonic_time();
  renewal_debt_ = std::max(renewal_debt_, now) + renewal_period_seconds;
  not_before_ = renewal_debt_ - free_renewals * renewal_period_seconds;
}

void Uplink::abandon_exchange() {
  lookup_.reset();
  socket_.reset();
  sign_in_.reset();
  request_.reset();
}

void Uplink::transmit(const std::string& frame, double seconds) {
  socket_->request(frame);
  deadline_ = os::monotonic_time() + seconds;
}

/// It does nothing while the master's name is being looked up.
void Uplink::send_sign_in() {
  try {
    if (!lookup_) lookup_.emplace(config_, addresses_[address_]);
    auto endpoints = lookup_->take();
    if (!endpoints) return;
    lookup_.reset();
    // The address that served last comes first: a name that rotates its addresses must not move the minion about.
    std::stable_partition(endpoints->begin(), endpoints->end(), [this](const wire::Endpoint& endpoint) {
      return credentials_ && endpoint.str() == credentials_->endpoint.str();
    });
    socket_.emplace(wire::Socket::Kind::request, std::move(*endpoints));
    transmit(sign_in_.emplace(identity_, load_trust(config_)).frame(), config_.number("auth_timeout"));
  } catch (const Error& error) {
    fail_sign_in(error.message(), config_.number("acceptance_wait_time"));
  }
}

void Uplink::begin_exchange() {
  if (!signed_in_) return send_sign_in();
  try {
    const Errand& errand = errands_.front();
    auto fields = errand.fields();
    if (!fields) return errands_.pop_front();
    request_.emplace(*credentials_, errand.command, std::move(*fields), errand.nonce);
    if (!socket_ || socket_->endpoint().str() != credentials_->endpoint.str()) {
      socket_.emplace(wire::Socket::Kind::request, std::vector{credentials_->endpoint});
    }
    transmit(request_->frame(), errand.timeout_seconds);
  } catch (const Error& error) {
    fail_request(error.message());
  }
}

void Uplink::read_reply() {
  const std::vector<std::string> frames = socket_->receive();
  if (!frames.empty()) return sign_in_ ? end_sign_in(frames.back()) : end_request(frames.back());
  if (os::monotonic_time() < deadline_) return;
  if (request_) return fail_request("no answer came");
  const MasterAddress& address = addresses_[address_];
  fail_sign_in(fmt::format("The master {} does not answer on port {}", address.host, address.port),
               random_share() * std::min(static_cast<double>(failures_), longest_pause_seconds));
}

void Uplink::end_sign_in(std::string_view reply) {
  const double wait = config_.number("acceptance_wait_time");
  const double pause = std::clamp(wait * static_cast<double>(failures_ + 1), wait,
                                  std::max(wait, config_.number("acceptance_wait_time_max")));
  std::optional<wire::SignIn::Answer> answer;
  try {
    answer = conclude_sign_in(config_, *sign_in_, reply, socket_->endpoint());
  } catch (const Error& error) {
    return fail_sign_in(error.message(), pause);
  }
  sign_in_.reset();
  if (answer->credentials) return adopt(std::move(*answer->credentials));

  // What is published while this minion is not accepted must not run once it is.
  unsubscribe();
  unopened_.reset();
  credentials_.reset();
  const std::string explanation = explain_refusal(answer->verdict, identity_.id);
  if (answer->verdict == wire::SignIn::Verdict::rejected && !config_.flag("rejected_retry") && addresses_.size() == 1) {
    hooks_.on_rejected(explanation);
  }
  fail_sign_in(explanation, pause);
}

void Uplink::fail_sign_in(const std::string& problem, double pause_seconds) {
  if (std::exchange(last_problem_, problem) != problem) log::error("{}", problem);
  abandon_exchange();
  address_ = (address_ + 1) % addresses_.size();
  const bool has_tried_all = ++failures_ % addresses_.size() == 0;
  not_before_ = os::monotonic_time() + (has_tried_all ? pause_seconds : 0);
}

void Uplink::adopt(wire::Credentials credentials) {
  const bool is_new = !credentials_ || credentials_->endpoint.str() != credentials.endpoint.str();
  if (is_new || credentials_->publish_key.key_string() != credentials.publish_key.key_string()) serial_ = 0;
  credentials_ = std::move(credentials);
  signed_in_ = true;
  failures_ = 0;
  last_problem_.clear();
  log::info("Signed in to the master at {}", credentials_->endpoint.str());
  if (const auto frame = std::exchange(unopened_, std::nullopt); frame && !is_new && !take_publication(*frame)) {
    log::warning("Dropped a job that is sealed with a key that the master no longer uses");
  }
  if (is_new) {
    greeted_ = false;
    subscribe();
    hooks_.on_new_master(*this);
    return;
  }
  watch_connection();
  read_jobs();
  if (!subscribed_) subscribe();  // which is sooner than its next try to reconnect
}

void Uplink::end_request(std::string_view reply) {
  std::optional<Value> answer;
  try {
    answer = request_->read(*credentials_, reply);
  } catch (const Error& error) {
    return fail_request(error.message());
  }
  request_.reset();
  refusals_ = answer ? 0 : refusals_ + 1;
  if (refusals_ == free_renewals)
    log::error("The master refuses {} even after signing in again; see its log, and this machine's clock",
               errands_.front().command);
  if (!answer) return need_sign_in();
  const Errand errand = std::move(errands_.front());
  errands_.pop_front();
  if (errand.done) errand.done(std::move(answer));
}

void Uplink::fail_request(const std::string& problem) {
  abandon_exchange();
  Errand errand = std::move(errands_.front());
  errands_.pop_front();
  log::warning("{} to the master {} failed: {}", errand.command, addresses_[address_].host, problem);
  not_before_ = os::monotonic_time() + random_share();
  if (errand.tries == 0 || --errand.tries > 0) {
    errands_.push_back(std::move(errand));  // to the back, so that one that can never succeed holds up no other
  } else if (errand.done) {
    errand.done(std::nullopt);
  }
}

}  // namespace brine::minion
