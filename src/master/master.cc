#include "master/master.h"

#include <utility>

#include "base/log.h"
#include "master/access.h"
#include "master/channel/presence_events.h"
#include "master/control/control_server.h"
#include "master/event_returners.h"
#include "master/jobs/reactor.h"
#include "master/jobs/runner_schedule.h"
#include "master/metrics_endpoint.h"
#include "master/ports/request_server.h"
#include "master/relay.h"
#include "master/reload.h"
#include "master/socket_bridge.h"
#include "os/clock.h"
#include "os/daemon.h"
#include "os/daemon_lock.h"
#include "os/path.h"
#include "os/write.h"
#include "pillar/external.h"

namespace brine::master {
namespace {

constexpr double tick_seconds = 1;
constexpr std::int64_t notice_lifetime_seconds = 600;
/// On Salt's protocol a minion holds one connection to each port, and one more while it runs a job.
constexpr std::uint64_t files_for_a_minion = 3;
constexpr std::uint64_t files_for_the_rest = wire::ListenerLimits().reserved_descriptors;

/// Makes the folders, and keeps a second master out of them.
os::Descriptor claim_folders(const config::Config& config) {
  check_access_settings(config);
  for (const std::string& folder : {config.text("cachedir"), config.text("sock_dir")})
    os::make_directories(folder, {.mode = 0755});
  os::make_directories(os::dir_name(config.text("pki_dir")));
  for (const store::KeyState state : store::key_states) {
    os::make_directories(os::join_path(config.text("pki_dir"), store::folder_name(state)), {.mode = 0700});
  }
  auto lock = os::take_daemon_lock(os::join_path(config.text("sock_dir"), "master.lock"));
  if (!lock) throw Error("Another master is running with the sock_dir {}", config.text("sock_dir"));
  return std::move(*lock);
}

/// Operators and provisioning tools put key files in place, and remove them, by hand.
os::FolderWatch watch_keys(const config::Config& config) {
  Strings folders;
  for (const store::KeyState state : store::key_states) {
    folders.push_back(os::join_path(config.text("pki_dir"), store::folder_name(state)));
  }
  return os::FolderWatch(folders);
}

std::unique_ptr<Relay> read_store(Core& core) {
  auto relay = core.recorder.is_shared() ? std::make_unique<Relay>(core) : nullptr;
  core.roster.refresh_all();
  core.historian.catch_up();
  return relay;
}

}  // namespace

struct Master::Parts {
  explicit Parts(const config::Config& config)
      : lock(claim_folders(config)), key_watch(watch_keys(config)), core(config) {}

  std::vector<const WorkQueue*> queues() const {
    std::vector<const WorkQueue*> all = requests.queues();
    all.push_back(&reactor.queue());
    return all;
  }

  void refresh_keys() {
    const auto ids = key_watch.take();
    must_read_all_keys = must_read_all_keys || !ids;
    for (const std::string& id : ids.value_or(Strings())) core.roster.refresh_key_or_defer(id);
  }

  /// A removed key must not stay in force because reading it failed once.
  void catch_up_on_keys() {
    core.roster.retry_unread_keys();
    if (must_read_all_keys) core.roster.refresh_all();
    must_read_all_keys = false;
  }

  void check_file_limit() {
    const std::size_t minions = core.roster.accepted_count();
    const std::size_t on_channel = std::min(core.presence.count_on_channel(), minions);
    const std::uint64_t needed = on_channel + (minions - on_channel) * files_for_a_minion + files_for_the_rest;
    if (needed <= file_limit || std::exchange(warned_of_limit, true)) return;
    log::warning(
        "{} minions can need {} open files, and the hard limit is {}. Raise it, with LimitNOFILE under systemd",
        minions, needed, file_limit);
  }

  /// Old jobs go a few at a time, between other writes.
  void expire_jobs() {
    const std::int64_t lifetime = core.config.integer("keep_jobs_seconds");
    core.recorder.submit({[this, lifetime](store::Store& store) {
      store.expire_notices(store_time() - notice_lifetime_seconds);
      if (lifetime > 0 && store.expire(store_time() - lifetime)) expiry_wakeup.ring();
    }});
  }

  void tick(double now) {
    requests.abandon_overdue();
    core.runners.reap();
    schedule.start_due();
    core.presence.keep_alive();
    core.kept.deliver_due();
    if (now >= next_maintenance) {
      next_maintenance = now + core.config.number("loop_interval");
      check_file_limit();
      presence_events.fire(core);
      is_expiry_due = true;
    }
    // Old jobs wait while the history is reading them, but not once that has failed, as it does on a full disk.
    if (!core.historian.is_catching_up() && std::exchange(is_expiry_due, false)) {
      expire_jobs();
      core.historian.maintain();
    }
    catch_up_on_keys();
  }

  const std::uint64_t file_limit = os::raise_open_file_limit();
  bool warned_of_limit = false;
  bool must_read_all_keys = false;
  bool is_expiry_due = false;
  double next_maintenance = 0;
  os::Wakeup expiry_wakeup;
  PresenceEvents presence_events;

  os::Descriptor lock;
  os::FolderWatch key_watch;
  Core core;
  std::unique_ptr<Relay> relay = read_store(core);
  EventReturners returners{core.config, core.events};
  SocketBridge bridge{core};
  Reactor reactor{core};
  RunnerSchedule schedule{core};
  ControlServer control{core};
  RequestServer requests{core};
  MetricsEndpoint metrics{core, queues()};
};

Master::Master(const config::Config& config) : parts_(std::make_unique<Parts>(config)) {
  pillar::report_unsupported_externals(config);
}

Master::~Master() { wind_down(); }

void Master::reload(const config::Config& fresh) {
  Parts& parts = *parts_;
  const config::Config trees = with_fresh_trees(parts.core.config, fresh);
  Reactor::Rules rules(trees);
  parts.core.replace_permissions(fresh);
  parts.requests.replace_roots(trees);
  parts.core.runners.replace_settings(trees);
  parts.reactor.replace_rules(std::move(rules));
}

void Master::wind_down() {
  parts_->core.runners.stop();
  parts_->core.recorder.flush();
  parts_->returners.wind_down();
}

void Master::run(int stop) {
  Parts& parts = *parts_;
  for (double next_tick = 0;;) {
    const std::vector<bool> ready = os::wait_readable(
        {stop, parts.key_watch.descriptor(), parts.control.descriptor(), parts.reactor.descriptor(),
         parts.expiry_wakeup.descriptor(), parts.bridge.socket_descriptor(), parts.bridge.mailbox_descriptor()},
        next_tick - os::monotonic_time());
    if (ready[0]) break;
    try {
      if (ready[5] || ready[6]) parts.bridge.advance();
      if (ready[1]) parts.refresh_keys();
      if (ready[2]) parts.control.accept();
      if (ready[3]) parts.reactor.take_events();
      if (ready[4]) {
        parts.expiry_wakeup.clear();
        parts.expire_jobs();
      }
      if (const double now = os::monotonic_time(); now >= next_tick) {
        next_tick = now + tick_seconds;
        parts.tick(now);
      }
    } catch (const std::exception& error) {
      warn_sparingly(describe(error));
      os::wait_readable({stop}, tick_seconds);  // as when no descriptor is left, which trying at once does not cure
    }
  }
  parts.core.recorder.flush();
}

}  // namespace brine::master
