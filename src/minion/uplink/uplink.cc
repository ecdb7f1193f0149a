#include "minion/uplink/uplink.h"

#include <algorithm>
#include <cmath>

#include "base/chance.h"
#include "base/log.h"
#include "base/text.h"
#include "os/clock.h"
#include "wire/names.h"

namespace brine::minion {
namespace {

constexpr double longest_pause_seconds = 5;
/// Messages that cannot be opened may cause a few sign-ins at once, and then one in each such period.
constexpr double renewal_period_seconds = 3;
constexpr int free_renewals = 5;

}  // namespace

Uplink::Uplink(config::Config config, wire::Identity identity, std::vector<MasterAddress> addresses, Hooks hooks)
    : config_(std::move(config)),
      identity_(std::move(identity)),
      addresses_(std::move(addresses)),
      hooks_(std::move(hooks)) {}

void Uplink::send_first(Errand errand) {
  errands_.insert(errands_.begin() + (has_request() ? 1 : 0), std::move(errand));
}

std::vector<wire::Socket*> Uplink::sockets() {
  std::vector<wire::Socket*> sockets;
  if (sign_in_ || request_) sockets.push_back(&*socket_);
  if (subscription_) sockets.push_back(&*subscription_);
  return sockets;
}

void Uplink::add_descriptors(std::vector<int>& readers, std::vector<int>& writers) const {
  if (lookup_) readers.push_back(lookup_->descriptor());
  channel_.add_descriptors(readers, writers);
}

std::optional<double> Uplink::wake_time() const {
  if ((reads_jobs() && subscription_->has_message()) || (admits_jobs_ && channel_.has_job())) return 0;
  if (lookup_) return std::nullopt;
  if (sign_in_ || request_) return socket_->has_message() || socket_->leaves_for_channel() ? 0 : deadline_;
  std::optional<double> time;
  if (is_asking_) time = deadline_;
  if (!is_exchanging() && (!signed_in_ || !errands_.empty())) time = not_before_;
  if (const auto* call = channel_.call()) time = std::min(time.value_or(INFINITY), call->wake_time());
  return time;
}

void Uplink::advance() {
  if (lookup_) send_sign_in();
  if (sign_in_ || request_) read_reply();
  if (subscription_) subscription_->advance();
  read_jobs();
  watch_connection();
  serve_channel();
  while (!is_exchanging() && (!signed_in_ || !errands_.empty()) && os::monotonic_time() >= not_before_)
    begin_exchange();
}

void Uplink::subscribe() {
  unsubscribe();
  const Strings topics = config_.flag("zmq_filtering")
                             ? Strings{std::string(wire::broadcast_topic), wire::topic_of(identity_.id)}
                             : Strings{""};
  subscription_.emplace(wire::Socket::Kind::subscriber,
                        std::vector{wire::Endpoint{credentials_->endpoint.address, credentials_->publish_port,
                                                   credentials_->endpoint.source}},
                        wire::SocketOptions{.heartbeat_seconds = heartbeat_seconds(config_), .topics = topics});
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
    channel_.hang_up();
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
  is_asking_ = false;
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
    if (must_use_channel(config_, addresses_[address_]))
      return channel_.dial(std::move(*endpoints), load_trust(config_));
    socket_.emplace(wire::Socket::Kind::request, std::move(*endpoints),
                    wire::SocketOptions{.prefers_channel = failed_offers_ < max_failed_offers});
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
    if (credentials_->is_on_channel()) return ask_on_channel(errand, std::move(*fields));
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
  if (sign_in_ && socket_->leaves_for_channel()) return take_up_offer();
  if (os::monotonic_time() < deadline_) return;
  if (request_) return fail_request("no answer came");
  fail_sign_in(explain_no_answer(config_, addresses_[address_]),
               random_share() * std::min(static_cast<double>(failures_), longest_pause_seconds));
}

double Uplink::pause_after_refusal() const {
  const double wait = config_.number("acceptance_wait_time");
  return std::clamp(wait * static_cast<double>(failures_ + 1), wait,
                    std::max(wait, config_.number("acceptance_wait_time_max")));
}

void Uplink::end_sign_in(std::string_view reply) {
  std::optional<wire::SignIn::Answer> answer;
  try {
    answer = conclude_sign_in(config_, *sign_in_, reply, addresses_[address_], socket_->endpoint());
  } catch (const Error& error) {
    return fail_sign_in(error.message(), pause_after_refusal());
  }
  sign_in_.reset();
  answer->credentials ? adopt(std::move(*answer->credentials)) : take_refusal(answer->verdict);
}

void Uplink::take_refusal(wire::SignIn::Verdict verdict) {
  // What is published while this minion is not accepted must not run once it is.
  unsubscribe();
  unopened_.reset();
  credentials_.reset();
  const std::string explanation = explain_refusal(verdict, identity_.id);
  if (verdict == wire::SignIn::Verdict::rejected && !config_.flag("rejected_retry") && addresses_.size() == 1) {
    hooks_.on_rejected(explanation);
  }
  fail_sign_in(explanation, pause_after_refusal());
}

void Uplink::fail_sign_in(const std::string& problem, double pause_seconds) {
  if (std::exchange(last_problem_, problem) != problem) log::error("{}", problem);
  channel_.hang_up();
  abandon_exchange();
  address_ = (address_ + 1) % addresses_.size();
  const bool has_tried_all = ++failures_ % addresses_.size() == 0;
  not_before_ = os::monotonic_time() + (has_tried_all ? pause_seconds : 0);
}

void Uplink::note_signed_in(wire::Credentials credentials) {
  credentials_ = std::move(credentials);
  signed_in_ = true;
  failures_ = 0;
  last_problem_.clear();
  log::info("Signed in to the master at {}{}", credentials_->endpoint.str(),
            credentials_->is_on_channel() ? ", on the private channel" : "");
}

void Uplink::adopt(wire::Credentials credentials) {
  const bool is_new =
      !credentials_ || credentials_->is_on_channel() || credentials_->endpoint.str() != credentials.endpoint.str();
  if (is_new || credentials_->publish_key->key_string() != credentials.publish_key->key_string()) serial_ = 0;
  note_signed_in(std::move(credentials));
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
  answer ? finish_errand(std::move(*answer)) : need_sign_in();
}

void Uplink::finish_errand(Value answer) {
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
