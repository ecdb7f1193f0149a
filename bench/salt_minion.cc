#include "base/chance.h"
#include "base/text.h"
#include "bench/simulated_minion.h"
#include "wire/socket.h"

namespace brine::bench {
namespace {

constexpr double request_patience = 60;
constexpr double longest_pause = 5;

wire::SocketOptions socket_options(Strings topics) { return {1 + random_share(), longest_pause, 0, std::move(topics)}; }

class SaltMinion : public SimulatedMinion {
 public:
  using SimulatedMinion::SimulatedMinion;

  bool has_held_reply() const override { return held_reply_.has_value(); }
  void advance(double now) override;
  bool is_due(double now) const override;

 private:
  void exchange(double now);
  void read_publications();
  bool take_publication(const std::string& frame);
  void send_next(double now);
  void take_reply(const std::string& reply, double now);
  void give_up(double now);

  std::optional<wire::Credentials> credentials_;
  std::optional<wire::Socket> requests_;
  std::optional<wire::Socket> publications_;
  std::optional<wire::SignIn> sign_in_;
  std::optional<wire::SealedRequest> request_;
  double wake_time_ = 0;  // when an exchange is given up, or the next may begin
  std::optional<std::string> held_reply_;
  std::optional<std::string> unopened_;  // a publication that waits for a new key
};

bool SaltMinion::is_due(double now) const {
  const auto has_work = [now](const auto& socket) { return socket && socket->wake_time().value_or(now + 1) <= now; };
  return (!is_idle() && now >= wake_time_) || has_work(requests_) || has_work(publications_);
}

void SaltMinion::advance(double now) {
  for (auto* socket : {&requests_, &publications_}) {
    if (*socket) (*socket)->advance();
  }
  exchange(now);
  for (const auto* socket : {&requests_, &publications_}) {
    if (*socket) watch((*socket)->descriptor());
  }
}

void SaltMinion::exchange(double now) {
  read_publications();
  while (!is_idle()) {
    if (!sign_in_ && !request_) {
      if (now < wake_time_) return;
      send_next(now);
    }
    if (!held_reply_) {
      Strings frames = requests_->receive();
      if (frames.empty()) return now >= wake_time_ ? give_up(now) : void();
      held_reply_ = std::move(frames.back());
    }
    if (holds_replies_) return;
    take_reply(*std::exchange(held_reply_, std::nullopt), now);
    read_publications();
  }
}

void SaltMinion::read_publications() {
  if (!publications_ || needs_sign_in_) return;
  if (unopened_) take_publication(*std::exchange(unopened_, std::nullopt));
  for (Strings frames; !needs_sign_in_ && !(frames = publications_->receive()).empty();) {
    if (take_publication(frames.back())) continue;
    unopened_ = std::move(frames.back());
    needs_sign_in_ = true;
  }
}

bool SaltMinion::take_publication(const std::string& frame) {
  Swarm::Publication& latest = swarm_.latest;
  const std::string& key = credentials_->publish_key->key_string();
  if (frame != latest.frame || key != latest.key) {
    const auto job = wire::open_publication(*credentials_, frame, true);
    if (!job) return false;
    latest = {frame, key, Job::from_load(*job), match::Target::parse((*job)["tgt"], (*job)["tgt_type"].str())};
  }
  if (latest.target->matches({identity_.id, grains_, pillar_})) answer(latest.job);
  return true;
}

void SaltMinion::send_next(double now) {
  if (!requests_) requests_ = wire::Socket(wire::Socket::Kind::request, {swarm_.request_endpoint}, socket_options({}));
  if (needs_sign_in_) {
    requests_->request(sign_in_.emplace(identity_, swarm_.trust).frame());
    wake_time_ = now + swarm_.sign_in_patience;
  } else {
    requests_->request(request_.emplace(*credentials_, errands_.front().command, errands_.front().fields).frame());
    wake_time_ = now + request_patience;
  }
}

void SaltMinion::take_reply(const std::string& reply, double now) {
  wake_time_ = now;
  if (request_) {
    const auto answer = std::exchange(request_, std::nullopt)->read(*credentials_, reply);
    needs_sign_in_ = needs_sign_in_ || !answer;
    if (!answer) return;
    if (errands_.front().command == "_pillar") pillar_ = *answer;
    errands_.pop_front();
    return;
  }
  auto answer = std::exchange(sign_in_, std::nullopt)->read(reply);
  if (!answer.credentials) throw Error("The master did not accept {}", identity_.id);
  credentials_ = std::move(answer.credentials);
  swarm_.trust.pinned = credentials_->master;
  needs_sign_in_ = false;
  if (publications_) return;
  publications_ = wire::Socket(wire::Socket::Kind::subscriber,
                               {{swarm_.request_endpoint.address, credentials_->publish_port}}, socket_options({""}));
}

void SaltMinion::give_up(double now) {
  sign_in_.reset();
  request_.reset();
  requests_.reset();
  wake_time_ = now + longest_pause * random_share();
}

}  // namespace

std::unique_ptr<SimulatedMinion> make_salt_minion(Swarm& swarm, wire::Identity identity, int number) {
  return std::make_unique<SaltMinion>(swarm, std::move(identity), number);
}

}  // namespace brine::bench
