// Simulated minions for a master on 127.0.0.1, Brine's or Salt's.
//
//     brine-load FIRST COUNT KEY_FOLDER ACCEPTED_FOLDER salt|channel PORT
//
// It makes the minions sim<FIRST>... with a pool of key pairs from KEY_FOLDER, and writes their public keys into
// ACCEPTED_FOLDER. They answer jobs until standard input ends. Each line there is an order to all of them, and is
// answered on standard output with the seconds that the master took, how many pillar keys they then hold,
// and how many jobs they have got in all:
//
//     sign-in     pillar     settle (until all are signed in and have sent everything)     nothing

#include <sys/epoll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "base/text.h"
#include "bench/simulated_minion.h"
#include "os/clock.h"
#include "os/daemon.h"
#include "os/path.h"
#include "os/write.h"

namespace brine::bench {
namespace {

constexpr int key_pairs = 8;
/// Requests under way at once while an order is timed. More would only time a stock master's dropped requests.
constexpr std::size_t window = 100;
constexpr double tick_seconds = 0.05;
constexpr double longest_order_seconds = 1500;

class Load {
 public:
  Load(int first, int count, const std::string& key_folder, const std::string& accepted_folder, bool uses_channel,
       int port)
      : swarm_{epoll_.get(), {IpAddress::parse("127.0.0.1").value(), port}} {
    std::vector<wire::Identity> pool;
    std::vector<wire::channel::TlsContext> contexts;
    for (int pair = 0; pair < key_pairs; ++pair) {
      pool.emplace_back("", wire::KeyPair::load_or_create(key_folder, std::to_string(pair), wire::min_key_bits));
      contexts.push_back(wire::channel::TlsContext::for_minion(pool.back().keys.key));
    }
    for (int number = first; number < first + count; ++number) {
      wire::Identity identity = pool[number % key_pairs];
      identity.id = fmt::format("sim{:05}", number);
      os::AtomicFile accepted(os::join_path(accepted_folder, identity.id));
      accepted.write(identity.keys.public_pem);
      accepted.commit(false);
      minions_.push_back(uses_channel
                             ? make_channel_minion(swarm_, std::move(identity), number, contexts[number % key_pairs])
                             : make_salt_minion(swarm_, std::move(identity), number));
    }
    epoll_event input{.events = EPOLLIN, .data = {.ptr = nullptr}};
    if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, STDIN_FILENO, &input) != 0) os::throw_errno("watch", "standard input");
  }

  void serve() {
    report(0);
    while (true) {
      while (!turn()) {
      }
      std::array<char, 64> line{};
      if (read(STDIN_FILENO, line.data(), line.size() - 1) <= 0) return;
      report(carry_out(std::string(strip(line.data()))));
    }
  }

 private:
  /// True when standard input has something.
  bool turn() {
    std::array<epoll_event, 256> events{};
    const int count = epoll_wait(epoll_.get(), events.data(), events.size(), static_cast<int>(tick_seconds * 1000));
    const double now = os::monotonic_time();
    bool has_input = false;
    for (int event = 0; event < count; ++event) {
      auto* minion = static_cast<SimulatedMinion*>(events[event].data.ptr);
      minion ? minion->advance(now) : void(has_input = true);
    }
    if (now >= next_tick_) {
      next_tick_ = now + tick_seconds;
      for (const auto& minion : minions_) {
        if (minion->is_due(now)) minion->advance(now);
      }
    }
    return has_input;
  }

  double carry_out(const std::string& order) {
    if (order == "nothing") return 0;
    if (order != "sign-in" && order != "pillar" && order != "settle") throw Error("'{}' is not an order", order);
    while (!std::all_of(minions_.begin(), minions_.end(), [](const auto& minion) { return minion->is_idle(); })) turn();
    if (order == "settle") return 0;
    const double usual_patience = std::exchange(swarm_.sign_in_patience, longest_order_seconds);
    const double started = os::monotonic_time();
    std::vector<SimulatedMinion*> under_way;
    for (auto next = minions_.begin(); next != minions_.end() || !under_way.empty();) {
      for (; next != minions_.end() && under_way.size() < window; ++next) {
        order == "pillar" ? (*next)->ask_for_pillar() : (*next)->sign_in();
        (*next)->hold_replies(true);
        (*next)->advance(os::monotonic_time());
        if (!(*next)->has_held_reply()) under_way.push_back(next->get());
      }
      if (under_way.empty()) continue;
      if (turn() || os::monotonic_time() - started > longest_order_seconds)
        throw Error("The master did not finish '{}'", order);
      std::erase_if(under_way, [](const SimulatedMinion* minion) { return minion->has_held_reply(); });
    }
    const double seconds = os::monotonic_time() - started;

    for (const auto& minion : minions_) {
      minion->hold_replies(false);
      minion->advance(os::monotonic_time());
      if (!minion->is_idle()) throw Error("The master refused a '{}'", order);
    }
    swarm_.sign_in_patience = usual_patience;
    return seconds;
  }

  void report(double seconds) const {
    std::size_t keys = 0;
    for (const auto& minion : minions_) keys += minion->pillar_size();
    os::write_all(STDOUT_FILENO, fmt::format("{} {} {}\n", seconds, keys, swarm_.jobs), "standard output");
  }

  os::Descriptor epoll_{epoll_create1(EPOLL_CLOEXEC)};
  Swarm swarm_;
  std::vector<std::unique_ptr<SimulatedMinion>> minions_;
  double next_tick_ = 0;
};

}  // namespace
}  // namespace brine::bench

int main(int argc, char** argv) {
  using namespace brine;
  const Strings words(argv + 1, argv + argc);
  if (words.size() != 6 || !parse_int(words[5]) || !parse_int(words[0]) || !parse_int(words[1])) {
    std::fputs("usage: brine-load FIRST COUNT KEY_FOLDER ACCEPTED_FOLDER salt|channel PORT\n", stderr);
    return 2;
  }
  try {
    os::raise_open_file_limit();
    bench::Load(static_cast<int>(*parse_int(words[0])), static_cast<int>(*parse_int(words[1])), words[2], words[3],
                words[4] == "channel", static_cast<int>(*parse_int(words[5])))
        .serve();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "brine-load: %s\n", describe(error).c_str());
    return 1;
  }
}
