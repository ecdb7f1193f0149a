#include "bench/simulated_minion.h"

#include <sys/epoll.h>

#include <cerrno>

#include "base/text.h"
#include "minion/returns.h"
#include "minion/session/remote_pillar.h"
#include "os/descriptor.h"

namespace brine::bench {
namespace {

constexpr int states_in_a_return = 100;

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

void SimulatedMinion::answer(const Job& job) {
  ++swarm_.jobs;
  JobResult result{.value = true, .success = true};
  if (job.function == Value("saltutil.find_job")) result.value = Dict();
  if (job.function == Value("state.apply"))
    result = {.value = state_return(), .success = true, .outputter = "highstate"};
  errands_.push_back({"_return", minion::make_return(job, result).to_load()});
}

void SimulatedMinion::watch(int descriptor) {
  epoll_event event{.events = EPOLLIN | EPOLLOUT | EPOLLET, .data = {.ptr = this}};
  if (descriptor >= 0 && epoll_ctl(swarm_.epoll, EPOLL_CTL_ADD, descriptor, &event) != 0 && errno != EEXIST) {
    os::throw_errno("watch", "a socket");
  }
}

}  // namespace brine::bench
