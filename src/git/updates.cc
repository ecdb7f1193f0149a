#include "git/updates.h"

#include <algorithm>
#include <future>
#include <set>

#include "base/error.h"
#include "base/log.h"
#include "formats/msgpack.h"
#include "os/accounts.h"
#include "os/clock.h"
#include "os/daemon.h"
#include "os/forked_task.h"
#include "os/process.h"

namespace brine::git {
namespace {

constexpr std::size_t most_at_once = 8;
/// Remotes that fail may hang, and must leave room for the others.
constexpr std::size_t most_failing_at_once = 4;
constexpr double tick_seconds = 1;
/// Until a remote has been fetched nothing is served, so it is tried again sooner than its interval asks.
constexpr double first_fetch_retry_seconds = 10;
constexpr double collection_retry_seconds = 60;

Value update_and_log(const Mirror& mirror, const std::atomic<bool>* stopping) {
  try {
    if (!mirror.update(stopping)) return {};
    log::info("The git remote {} has changed", mirror.source().url);
    return true;
  } catch (const std::exception& error) {
    if (stopping != nullptr && *stopping) return false;
    log::error("Could not fetch the git remote {}: {}", mirror.source().url, error.what());
    return false;
  }
}

}  // namespace

Value as_owner_of_cache(const Settings& settings, const std::function<Value()>& work) {
  const std::string owner = foreign_owner(settings.folder);
  if (owner.empty()) return work();
  os::ForkedTask task([&] {
    os::become_user(owner);
    return formats::write_msgpack(work());
  });
  return formats::parse_msgpack(task.finish());
}

Dict update_all(const Settings& settings, const std::vector<Mirror>& mirrors) {
  if (mirrors.empty()) return {};
  const auto update = [&]() -> Value {
    List results(mirrors.size());
    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
      for (std::size_t index = next++; index < mirrors.size(); index = next++)
        results[index] = update_and_log(mirrors[index], nullptr);
    };
    std::vector<std::jthread> helpers;
    while (helpers.size() + 1 < std::min(most_at_once, mirrors.size())) helpers.emplace_back(work);
    work();
    helpers.clear();
    Dict by_key;
    for (std::size_t index = 0; index < mirrors.size(); ++index)
      by_key.set(mirrors[index].source().key, results[index]);
    return by_key;
  };
  return as_owner_of_cache(settings, update).as_dict();
}

void fetch_before_reading(const Settings& settings) {
  if (settings.fetching == Fetching::never) return;
  static std::mutex mutex;
  static std::set<std::string> tried;
  const std::lock_guard lock(mutex);
  std::vector<Mirror> mirrors = Mirror::all(settings);
  std::erase_if(mirrors, [&](const Mirror& mirror) {
    // A minion's job inherits what its daemon has tried.
    if (!tried.insert(fmt::format("{} {} {}", os::process_id(), settings.folder, mirror.source().key)).second)
      return true;
    return settings.fetching == Fetching::what_is_missing && mirror.health().fetched_at > 0;
  });
  update_all(settings, mirrors);
}

struct Updater::Plan {
  Mirror mirror;
  double interval = 0;
  double due = 0;
  double may_collect_at = 0;
  bool has_failed = false;
  std::future<void> work{};
};

Updater::Updater(std::shared_ptr<const Settings> settings, std::function<void()> tick)
    : settings_(std::move(settings)), tick_(std::move(tick)), thread_([this] { run(); }) {}

Updater::~Updater() {
  stopping_ = true;
  wakeup_.ring();
  thread_.join();
}

void Updater::run() {
  std::vector<Plan> plans;
  for (const Mirror& mirror : Mirror::all(*settings_)) {
    double interval = mirror.remotes().front()->update_interval;
    for (const Remote* remote : mirror.remotes()) interval = std::min(interval, remote->update_interval);
    plans.push_back({mirror, interval});
  }
  while (!stopping_) {
    try {
      tick_();
      advance(plans);
    } catch (const std::exception& error) {
      log::error("Could not look after the git cache: {}", describe(error));
    }
    if (os::wait_readable({wakeup_.descriptor()}, tick_seconds).front()) wakeup_.clear();
  }
}

void Updater::advance(std::vector<Plan>& plans) {
  const double now = os::monotonic_time();
  std::size_t running = 0;
  std::size_t failing = 0;
  std::vector<Plan*> idle;
  for (Plan& plan : plans) {
    // Work rings just before it ends.
    if (plan.work.valid() && plan.work.wait_for(std::chrono::milliseconds(1)) == std::future_status::ready)
      plan.work.get();
    if (!plan.work.valid()) idle.push_back(&plan);
    running += plan.work.valid() ? 1 : 0;
    failing += plan.work.valid() && plan.has_failed ? 1 : 0;
  }
  std::stable_sort(idle.begin(), idle.end(),
                   [](const Plan* left, const Plan* right) { return left->due < right->due; });
  for (Plan* plan : idle) {
    if (running >= most_at_once) return;
    const Mirror::Health health = plan->mirror.health();
    plan->has_failed = health.has_failed;
    const bool is_cleared = health.fetched_at == 0 && !health.has_failed && plan->due > now + first_fetch_retry_seconds;
    if ((now >= plan->due || is_cleared) && (!health.has_failed || failing < most_failing_at_once)) {
      failing += health.has_failed ? 1 : 0;
      plan->work = std::async(std::launch::async, [this, plan] {
        const bool is_missing =
            update_and_log(plan->mirror, &stopping_).same_as(false) && plan->mirror.health().fetched_at == 0;
        const double pause = is_missing ? std::min(plan->interval, first_fetch_retry_seconds) : plan->interval;
        plan->due = os::monotonic_time() + pause;
        wakeup_.ring();
      });
    } else if (now >= plan->may_collect_at && plan->mirror.has_garbage()) {
      plan->may_collect_at = now + collection_retry_seconds;
      plan->work = std::async(std::launch::async, [this, plan] {
        plan->mirror.collect(&stopping_);
        plan->may_collect_at = 0;
      });
    }
    running += plan->work.valid() ? 1 : 0;
  }
}

}  // namespace brine::git
