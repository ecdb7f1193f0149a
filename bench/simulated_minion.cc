#include "bench/simulated_minion.h"

#include <sys/epoll.h>

#include <cerrno>

#include "base/chance.h"
#include "base/text.h"
#include "minion/remote_pillar.h"
#include "minion/returns.h"
#include "os/descriptor.h"

namespace brine::bench {
namespace {

constexpr double request_patience = 60;
constexpr double longest_pause = 5;
constexpr int states_in_a_return = 100;

wire::SocketOptions socket_options(Strings topics) { return {1 + random_share(), longest_pause, 0, std::move(topics)}; }

/// About as many grains, and as large, as a real machine's.
Dict make_grains(const std::string& id, int number) {
  const std::string address = fmt::format("10.{}.{}.{}", number / 65536, number / 256 % 256, number % 256);
  Strings flags;
  for (int flag = 0; flag < 100; ++flag) flags.push_back(fmt::format("flag{}", flag));
  Dict grains{{"id", id},
              {"os", number % 3 == 0 ? "Rocky" : "Debian"},
              {"os_family", number % 3 == 0 ? "RedHat" : "Debian"},
              {"roles", List{number % 2 == 0 ? "web" : "db", "monitored"}},
              {"rack", number % 40},
              {"ipv4", List{"127.0.0.1", address}},
              {"ip_interfaces", Dict{{"lo", List{"127.0.0.1"}}, {"eth0", List{address}}}},
              {"cpu_flags", flags}};
  for (int fact = 0; fact < 70; ++fact)
    grains.set(fmt::format("fact_{}", fact), fmt::format("value {} of {}", fact, id));
  return grains;
}

const Value& state_return() {
  static const Value states = [] {
    Dict all;
    for (int number = 0; number < states_in_a_return; ++number) {
      const std::string name = fmt::format("/etc/app/service-{}.conf", number);
      all.set(fmt::format("file_|-config-{}_|-{}_|-managed", number, name),
              Dict{{"name", name},
                   {"changes", Dict()},
                   {"result", true},
                   {"comment", fmt::format("File {} is in the correct state", name)},
                   {"__sls__", "app"},
                   {"__run_num__", number},
                   {"start_time", "12:00:00.000000"},
                   {"duration", 1.5},
                   {"__id__", fmt::format("config-{}", number)}});
    }
    return Value(all);
  }();
  return states;
}

}  // namespace

SimulatedMinion::SimulatedMinion(Swarm& swarm, wire::Identity identity, int number)
    : swarm_(swarm), identity_(std::move(identity)), grains_(make_grains(identity_.id, number)) {}

void SimulatedMinion::ask_for_pillar() {
  errands_.push_back({"_pillar", minion::pillar_fields({.id = identity_.id, .grains = grains_, .bypass_cache = true})});
}

/// A socket has a new descriptor after each loss of its connection, and the old one has left the epoll by closing.
void SimulatedMinion::watch_sockets() {
  for (const auto* socket : {&requests_, &publications_}) {
    if (!*socket || (*socket)->descriptor() < 0) continue;
    epoll_event event{.events = EPOLLIN | EPOLLOUT | EPOLLET, .data = {.ptr = this}};
    if (epoll_ctl(swarm_.epoll, EPOLL_CTL_ADD, (*socket)->descriptor(), &event) != 0 && errno != EEXIST) {
      os::throw_errno("watch", "a socket");
    }
  }
}

bool SimulatedMinion::is_due(double now) const {
  const auto has_work = [now](const auto& socket) { return socket && socket->wake_time().value_or(now + 1) <= now; };
  return (!is_idle() && now >= wake_time_) || has_work(requests_) || has_work(publications_);
}

void SimulatedMinion::advance(double now) {
  for (auto* socket : {&requests_, &publications_}) {
    if (*socket) (*socket)->advance();
  }
  exchange(now);
  watch_sockets();
}

void SimulatedMinion::exchange(double now) {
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

void SimulatedMinion::read_publications() {
  if (!publications_ || needs_sign_in_) return;
  if (unopened_) take_publication(*std::exchange(unopened_, std::nullopt));
  for (Strings frames; !needs_sign_in_ && !(frames = publications_->receive()).empty();) {
    if (take_publication(frames.back())) continue;
    unopened_ = std::move(frames.back());
    needs_sign_in_ = true;
  }
}

bool SimulatedMinion::take_publication(const std::string& frame) {
  Swarm::Publication& latest = swarm_.latest;
  const std::string& key = credentials_->publish_key.key_string();
  if (frame != latest.frame || key != latest.key) {
    const auto job = wire::open_publication(*credentials_, frame, true);
    if (!job) return false;
    latest = {frame, key, Job::from_load(*job), match::Target::parse((*job)["tgt"], (*job)["tgt_type"].str())};
  }
  if (latest.target->matches({identity_.id, grains_, pillar_})) answer(latest.job);
  return true;
}

void SimulatedMinion::answer(const Job& job) {
  JobResult result{.value = true, .success = true};
  if (job.function == Value("saltutil.find_job")) result.value = Dict();
  if (job.function == Value("state.apply"))
    result = {.value = state_return(), .success = true, .outputter = "highstate"};
  errands_.push_back({"_return", minion::make_return(job, result).to_load()});
}

void SimulatedMinion::send_next(double now) {
  if (!requests_) requests_ = wire::Socket(wire::Socket::Kind::request, {swarm_.request_endpoint}, socket_options({}));
  if (needs_sign_in_) {
    requests_->request(sign_in_.emplace(identity_, swarm_.trust).frame());
    wake_time_ = now + swarm_.sign_in_patience;
  } else {
    requests_->request(request_.emplace(*credentials_, errands_.front().command, errands_.front().fields).frame());
    wake_time_ = now + request_patience;
  }
}

void SimulatedMinion::take_reply(const std::string& reply, double now) {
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

void SimulatedMinion::give_up(double now) {
  sign_in_.reset();
  request_.reset();
  requests_.reset();
  wake_time_ = now + longest_pause * random_share();
}

}  // namespace brine::bench
